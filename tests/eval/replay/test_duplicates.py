import pytest

from eval.replay.duplicates import build_duplicate_queries, extract_program_output, load_dated_threads
from eval.replay.runner import run_point_in_time
from tests.support.evaluation import LEASE_ERROR


@pytest.mark.slow
def test_duplicate_never_retrieves_itself_and_all_earlier_linked_threads_are_relevant(
    tracker, knowledge_base
):
    first_url = tracker.add_issue(1, "Lease expires", LEASE_ERROR)
    second_url = tracker.add_issue(2, "Lease again", LEASE_ERROR, duplicate_of=first_url)
    third_url = tracker.add_issue(3, "Leases", body="My leases run out too soon.", duplicate_of=second_url)
    tracker.index_issues()
    queries = build_duplicate_queries(load_dated_threads(knowledge_base), 10)
    outcomes = run_point_in_time(knowledge_base, queries)
    assert [
        (outcome.query.url, outcome.query.kind, outcome.query.relevant, outcome.urls) for outcome in outcomes
    ] == [
        (second_url, "report", [first_url], (first_url,)),
        (second_url, "paste", [first_url], (first_url,)),
        (third_url, "prose", [first_url, second_url], (first_url,)),
    ]
    latest_queries = build_duplicate_queries(load_dated_threads(knowledge_base), 1)
    assert {query.url for query in latest_queries} == {third_url}


def test_program_output_includes_only_code_blocks_that_contain_an_error():
    report = f"I ran\n```\napp start\n```\nand got\n```\n{LEASE_ERROR}\n```\nWhy?"
    assert extract_program_output(report) == LEASE_ERROR
