"""First-stage retrieval of candidates."""

import pytest

from indexer.models.scope import Scope
from service.ranking.retrieval import MAX_EXHAUSTIVE_ENTRIES
from tests.support.ranking_corpus import (
    FEEDER_ERROR,
    TONER_ERROR,
    build_case,
    build_thread,
    build_url,
    find_candidates,
    list_candidate_indexes,
)

# Too many for exhaustive retrieval.
FILLER_COUNT = MAX_EXHAUSTIVE_ENTRIES + 15
# Shares only some words with FEEDER_ERROR.
SIMILAR_ERROR = "FeederError: envelope feeder reported an empty tray"


def build_filler_threads(error):
    return [build_thread(number, error) for number in range(100, 100 + FILLER_COUNT)]


def test_every_entry_of_a_small_index_is_a_candidate(build_index):
    index = build_index(build_case(1, FEEDER_ERROR), build_case(2, TONER_ERROR))
    assert len(find_candidates(FEEDER_ERROR, index).doc_indexes) == 2


def test_empty_index_has_no_candidates(build_index):
    assert find_candidates(FEEDER_ERROR, build_index()) is None


def test_query_without_terms_has_no_candidates(build_index):
    assert find_candidates("!!! ???", build_index(build_case(1, FEEDER_ERROR))) is None


@pytest.mark.slow
def test_large_index_returns_a_sorted_subset_with_the_matching_entry(build_index):
    index = build_index(*build_filler_threads(TONER_ERROR), build_thread(1, FEEDER_ERROR))
    candidates = find_candidates(FEEDER_ERROR, index)
    doc_indexes = candidates.doc_indexes.tolist()
    assert list_candidate_indexes(candidates, 1)
    assert len(doc_indexes) < FILLER_COUNT
    assert doc_indexes == sorted(set(doc_indexes))


@pytest.mark.slow
def test_closer_threads_do_not_displace_a_case(build_index):
    index = build_index(
        *build_filler_threads(FEEDER_ERROR), build_case(1, SIMILAR_ERROR), build_thread(2, SIMILAR_ERROR)
    )
    candidates = find_candidates(FEEDER_ERROR, index)
    assert list_candidate_indexes(candidates, 1)
    assert not list_candidate_indexes(candidates, 2)


@pytest.mark.slow
def test_entry_that_a_top_hit_links_to_is_a_candidate(build_index):
    index = build_index(
        *build_filler_threads(SIMILAR_ERROR),
        build_thread(1, FEEDER_ERROR, f"See {build_url(2)} for details."),
        build_thread(2, TONER_ERROR),
        build_thread(3, TONER_ERROR),
    )
    candidates = find_candidates(FEEDER_ERROR, index)
    assert list_candidate_indexes(candidates, 2)
    assert not list_candidate_indexes(candidates, 3)


@pytest.mark.slow
def test_entry_outside_the_scope_is_not_retrieved_by_search_or_by_link(build_index):
    linking_thread = build_thread(1, FEEDER_ERROR, f"See {build_url(2)} for details.")
    build_index(*build_filler_threads(SIMILAR_ERROR), linking_thread, source="public")
    index = build_index(build_thread(2, FEEDER_ERROR), source="private")
    public_index = index.snapshot.restrict_to(Scope(frozenset({"public"})))
    assert list_candidate_indexes(find_candidates(FEEDER_ERROR, index), 2)
    assert not list_candidate_indexes(find_candidates(FEEDER_ERROR, public_index), 2)
