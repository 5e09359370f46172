"""The linear ranker."""

import numpy as np
import pytest

from service.matching.weights import load_default_weights
from service.ranking.ranker import Ranker, build_ranker_inputs
from tests.support.ranking_corpus import (
    FEEDER_ERROR,
    TONER_ERROR,
    build_case,
    find_candidates,
    get_candidate_index,
)

# With the smoothing of 0.05, the normalization divisors are 2 and 1.
FEATURES = {"first": np.array([1.95, 1.0], np.float32), "second": np.array([0.5, -0.95], np.float32)}


def test_inputs_are_the_raw_values_followed_by_the_normalized_ones():
    expected = [[0.5, 1.95, 0.5, 0.975], [-0.95, 1.0, -0.95, 0.5]]
    assert build_ranker_inputs(FEATURES, ["second", "first"]) == pytest.approx(np.array(expected))


def test_feature_that_is_zero_for_all_candidates_stays_zero():
    assert not build_ranker_inputs({"first": np.zeros(3, np.float32)}, ["first"]).any()


def test_score_is_linear_in_the_features_that_the_ranker_names():
    scores = Ranker(features=["first"], linear=[1, 2]).score_candidates(FEATURES)
    assert scores.tolist() == pytest.approx([3.9, 2.0])


@pytest.mark.parametrize(
    ("query_type", "text"),
    [("paste", FEEDER_ERROR), ("prose", "Why are my envelopes skewed in duplex mode?")],
)
def test_default_ranker_orders_the_same_error_then_a_similar_one_then_an_unrelated_one(
    build_index, query_type, text
):
    index = build_index(
        build_case(1, TONER_ERROR),
        build_case(2, FEEDER_ERROR),
        build_case(3, "FeederError: envelope feeder reported an empty tray"),
    )
    candidates = find_candidates(text, index)
    scores = load_default_weights().get_ranker(query_type).score_candidates(candidates.features)
    assert np.argsort(-scores).tolist() == [get_candidate_index(candidates, number) for number in (2, 3, 1)]
