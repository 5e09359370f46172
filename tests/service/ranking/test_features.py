"""The ranker's features."""

from dataclasses import replace

import numpy as np
import pytest

from service.ranking.candidates import retrieve_candidates
from service.ranking.features import NON_THREAD_PARTICIPANT_COUNT, RANKER_FEATURE_NAMES
from tests.support.ranking_corpus import (
    FEEDER_ERROR,
    TONER_ERROR,
    build_case,
    build_thread,
    build_url,
    find_candidates,
    get_candidate_index,
)


def get_features(candidates, number):
    candidate_index = get_candidate_index(candidates, number)
    return {name: values[candidate_index] for name, values in candidates.features.items()}


@pytest.fixture
def candidates(build_index):
    """The candidates for FEEDER_ERROR: a case with that symptom, and a case with another."""
    return find_candidates(FEEDER_ERROR, build_index(build_case(1, FEEDER_ERROR), build_case(2, TONER_ERROR)))


def test_computed_features_are_exactly_the_declared_ones(candidates):
    assert candidates.features.keys() == RANKER_FEATURE_NAMES


def test_every_feature_has_one_finite_value_for_each_candidate(candidates):
    for name, values in candidates.features.items():
        assert values.shape == (2,), name
        assert np.isfinite(values).all(), name


def test_entry_with_the_symptom_is_higher_in_every_family_of_text_features(candidates):
    matching, unrelated = get_features(candidates, 1), get_features(candidates, 2)
    for name in ("errors_pairs_in_report", "word_cosine", "pair_bm25", "lead_held", "similarity"):
        assert matching[name] > unrelated[name], name
    assert matching["lead_in_paste"] == pytest.approx(1, abs=0.001)
    assert matching["closeness"] == pytest.approx(1, abs=0.001)


def test_entry_with_only_another_symptom_is_marked(candidates):
    assert get_features(candidates, 1)["other_symptom"] == pytest.approx(0, abs=0.001)
    assert get_features(candidates, 2)["other_symptom"] > 0.9


def test_dense_features_are_zero_for_a_query_without_a_vector(candidates):
    features = retrieve_candidates(replace(candidates.query, vector=None), candidates.index).features
    assert not features["similarity"].any()
    assert not features["projected_similarity"].any()


def test_coverage_distinguishes_title_report_and_reply(build_index):
    index = build_index(
        build_thread(1, TONER_ERROR, title=FEEDER_ERROR),
        build_thread(2, FEEDER_ERROR),
        build_thread(3, TONER_ERROR, f"```\n{FEEDER_ERROR}\n```"),
    )
    candidates = find_candidates(FEEDER_ERROR, index)
    matched_parts = [
        [part for part in ("title", "report", "anywhere") if features[f"lead_pairs_in_{part}"] > 0]
        for features in (get_features(candidates, number) for number in (1, 2, 3))
    ]
    assert matched_parts == [["title", "report", "anywhere"], ["report", "anywhere"], ["anywhere"]]


def test_link_from_a_close_candidate_counts_more_than_one_from_a_distant_candidate(build_index):
    index = build_index(
        build_thread(1, FEEDER_ERROR, f"See {build_url(3)} for details."),
        build_thread(2, TONER_ERROR, f"See {build_url(4)} for details."),
        build_thread(3, TONER_ERROR),
        build_thread(4, TONER_ERROR),
    )
    candidates = find_candidates(FEEDER_ERROR, index)
    cited_by_close, cited_by_distant = get_features(candidates, 3), get_features(candidates, 4)
    assert cited_by_close["citations"] == cited_by_distant["citations"] > 0
    assert cited_by_close["cited_by_close"] > 0.5
    assert cited_by_distant["cited_by_close"] < 0.05


def test_thread_counts_its_authors_and_a_case_gets_a_default(build_index):
    index = build_index(build_case(1, FEEDER_ERROR), build_thread(2, FEEDER_ERROR, "Same here."))
    candidates = find_candidates(FEEDER_ERROR, index)
    assert get_features(candidates, 1)["people"] == pytest.approx(np.log(NON_THREAD_PARTICIPANT_COUNT))
    assert get_features(candidates, 2)["people"] == pytest.approx(np.log(2))
