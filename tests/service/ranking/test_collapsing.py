"""Collapsing of duplicates into groups."""

import numpy as np

from indexer.models.scope import Scope
from indexer.search.metadata_table import CASE_KIND
from service.ranking.collapsing import RERANK_DEPTH, collapse_duplicates
from tests.support.ranking_corpus import (
    FEEDER_ERROR,
    build_case,
    build_thread,
    build_url,
    find_candidates,
    get_candidate_index,
)


def build_duplicate(number, original_number):
    return build_thread(number, FEEDER_ERROR, duplicate_of=build_url(original_number))


def collapse_ranking(index, ranked_numbers, limit=10):
    """Collapse the entries `ranked_numbers`, best first. Return (representative, members) by number."""
    candidates = find_candidates(FEEDER_ERROR, index)
    numbers = {get_candidate_index(candidates, number): number for number in ranked_numbers}
    scores = np.zeros(len(numbers), np.float32)
    scores[list(numbers)] = -np.arange(len(numbers))
    return [
        (
            numbers[candidates.doc_indexes.tolist().index(group.representative)],
            [numbers[candidate_index] for candidate_index in group.candidate_indexes],
        )
        for group in collapse_duplicates(candidates, scores, limit)
    ]


def test_duplicate_is_represented_by_its_original_at_the_better_rank(build_index):
    index = build_index(build_thread(1, FEEDER_ERROR), build_duplicate(2, 1), build_thread(3, FEEDER_ERROR))
    assert collapse_ranking(index, [2, 3, 1]) == [(1, [2, 1]), (3, [3])]


def test_chain_of_duplicates_is_followed_to_the_original(build_index):
    index = build_index(build_thread(1, FEEDER_ERROR), build_duplicate(2, 1), build_duplicate(3, 2))
    assert collapse_ranking(index, [3, 2, 1]) == [(1, [3, 2, 1])]


def test_cycle_of_duplicates_is_one_group(build_index):
    index = build_index(build_duplicate(1, 2), build_duplicate(2, 1))
    assert collapse_ranking(index, [2, 1]) == [(1, [2, 1])]


def test_duplicate_represents_itself_if_its_original_is_outside_the_scope(build_index):
    build_index(build_thread(1, FEEDER_ERROR), source="private")
    index = build_index(build_duplicate(2, 1), source="public")
    assert collapse_ranking(index.snapshot.restrict_to(Scope(frozenset({"public"}))), [2]) == [(2, [2])]


def test_case_represents_the_thread_with_the_same_url(build_index):
    index = build_index(build_thread(1, FEEDER_ERROR), build_case(1, FEEDER_ERROR))
    candidates = find_candidates(FEEDER_ERROR, index)
    scores = np.where(candidates.kinds == CASE_KIND, 0, 1).astype(np.float32)
    [group] = collapse_duplicates(candidates, scores, 10)
    assert index.metadata.records["kind"][group.representative] == CASE_KIND
    assert len(group.candidate_indexes) == 2


def test_top_groups_and_cases_are_kept_for_reranking_beyond_the_limit(build_index):
    thread_numbers = list(range(1, RERANK_DEPTH + 3))
    threads = [build_thread(number, FEEDER_ERROR) for number in thread_numbers]
    index = build_index(*threads, build_case(99, FEEDER_ERROR))
    groups = collapse_ranking(index, [*thread_numbers, 99], limit=1)
    assert [representative for representative, _ in groups] == [*thread_numbers[:RERANK_DEPTH], 99]
