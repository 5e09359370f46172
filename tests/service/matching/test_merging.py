"""The merge policies for duplicate groups and for the order of results."""

from dataclasses import replace

import pytest

from indexer.store.entries import StoredEntry
from kb.entries import Problem
from service.matching.merging import merge_group_results, rerank_results
from service.matching.results import ScoredResult
from tests.support.ranking_corpus import FEEDER_ERROR, TONER_ERROR, build_case


def build_result(number, kind, confidence, *, problem_index=0):
    """Return a result for an entry with two problems, of which the one at `problem_index` matched."""
    case = build_case(number, FEEDER_ERROR)
    entry = replace(case, kind=kind, problems=(*case.problems, Problem((TONER_ERROR,))))
    stored = StoredEntry(number, str(number), "entries", entry)
    return ScoredResult(stored, entry.problems[problem_index], confidence, ())


def merge_results(member, representative):
    urls = [result.stored.entry.url for result in (member, representative)]
    return merge_group_results([member, representative], representative.stored, urls)


def list_reranked_ids(*results):
    return [result.stored.id for result in rerank_results(results)]


def test_original_gets_the_confidence_and_url_of_its_duplicate():
    duplicate, original = build_result(2, "thread", 0.9), build_result(1, "thread", 0.05)
    expected = replace(original, confidence=0.9, duplicate_urls=(duplicate.stored.entry.url,))
    assert merge_results(duplicate, original) == expected


def test_duplicate_is_returned_if_its_secondary_problem_matched():
    duplicate = build_result(2, "thread", 0.9, problem_index=1)
    assert merge_results(duplicate, build_result(1, "thread", 0.5)) == duplicate


def test_thread_is_returned_if_its_case_is_about_another_error():
    thread = build_result(1, "thread", 0.9)
    assert merge_results(thread, build_result(1, "case", 0.05)) == thread


@pytest.mark.parametrize(
    ("thread_confidence", "case_confidence", "expected"),
    [(0.6, 0.3, "case"), (0.61, 0.3, "thread"), (0.8, 0.79, "thread"), (0.99, 0.8, "case")],
)
def test_case_ranks_first_unless_the_thread_is_twice_as_confident_or_the_only_known_match(
    thread_confidence, case_confidence, expected
):
    results = [build_result(1, "thread", thread_confidence), build_result(2, "case", case_confidence)]
    assert rerank_results(results)[0].stored.entry.kind == expected


def test_threads_keep_the_ranker_order_except_for_known_matches():
    results = [build_result(number, "thread", value) for number, value in ((1, 0.2), (2, 0.7), (3, 0.8))]
    assert list_reranked_ids(*results) == ["3", "1", "2"]


def test_cases_are_ordered_by_confidence():
    assert list_reranked_ids(build_result(1, "case", 0.2), build_result(2, "case", 0.7)) == ["2", "1"]
