"""The match classifier and its features."""

from math import log

import numpy as np
import pytest

from service.matching.classifier import CONTRADICTION_FEATURE, MatchClassifier
from service.matching.features import MATCH_FEATURE_NAMES, MatchFeatureExtractor
from service.models.verdict import get_verdict
from tests.support.ranking_corpus import (
    FEEDER_ERROR,
    TONER_ERROR,
    build_case,
    build_thread,
    find_candidates,
    get_candidate_index,
)


def extract_features(index, number):
    """Return the features of entry `number` for FEEDER_ERROR, with equal ranker scores."""
    candidates = find_candidates(FEEDER_ERROR, index)
    extractor = MatchFeatureExtractor(candidates, np.zeros(len(candidates.doc_indexes), np.float32))
    return extractor.extract_features(get_candidate_index(candidates, number))


@pytest.mark.parametrize(("agreement", "expected"), [(0, 0.25), (0.5, 0.5), (1, 0.75)])
def test_probability_is_the_logistic_function_of_the_weighted_features(agreement, expected):
    classifier = MatchClassifier(weights={"agreement": 2 * log(3)}, bias=-log(3))
    features = {"agreement": agreement, CONTRADICTION_FEATURE: 0}
    assert classifier.predict_probability(features) == pytest.approx(expected)


def test_ceiling_limits_the_probability():
    classifier = MatchClassifier(weights={}, bias=100, ceiling=0.9)
    assert classifier.predict_probability({CONTRADICTION_FEATURE: 0}) == pytest.approx(0.9)


def test_contradicted_match_is_never_known():
    classifier = MatchClassifier(weights={CONTRADICTION_FEATURE: 100}, bias=100)
    assert get_verdict(classifier.predict_probability({CONTRADICTION_FEATURE: 1})) == "related"


def test_extracted_features_are_exactly_the_declared_ones(build_index):
    index = build_index(build_case(1, FEEDER_ERROR))
    assert extract_features(index, 1).features.keys() == MATCH_FEATURE_NAMES


def test_only_the_entry_with_the_symptom_has_a_full_match(build_index):
    index = build_index(build_case(1, FEEDER_ERROR), build_case(2, TONER_ERROR))
    matching, unrelated = (extract_features(index, number).features for number in (1, 2))
    for name in ("agreement", "shows_symptom", "quoted"):
        assert matching[name] == pytest.approx(1), name
        assert unrelated[name] < 0.05, name


def test_candidate_competes_only_with_candidates_of_its_kind(build_index):
    index = build_index(
        build_case(1, FEEDER_ERROR), build_thread(2, FEEDER_ERROR), build_thread(3, FEEDER_ERROR)
    )
    case, thread = (extract_features(index, number) for number in (1, 2))
    assert (case.classifier_types, thread.classifier_types) == (("case",), ("thread",))
    assert (case.features["rivals"], case.features["rank_share"]) == pytest.approx((0, 1))
    assert (thread.features["rivals"], thread.features["rank_share"]) == pytest.approx((log(2), 0.5))
