"""Answers to realistic and malformed inputs, mostly from the starter cases."""

import json
from pathlib import Path

import pytest
from pydantic_core import to_json

from eval.fitting.examples import exclude_relevant_entries
from eval.scoring.queries import read_queries
from eval.scoring.runs import run_queries
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.models.source_events import Source
from kb.paste import parse_paste
from service.answering.pipeline import AnswerPipeline
from service.matching.verdict import KNOWN_THRESHOLD

REPOSITORY_ROOT = Path(__file__).parents[3]
INPUTS_DIRECTORY = REPOSITORY_ROOT / "tests" / "inputs"
NEURON_QUERIES = read_queries(REPOSITORY_ROOT / "eval" / "datasets" / "neuron" / "queries.jsonl")
EXPECTATION_KEYS = {"verdict", "url", "not_url_known", "line_contains", "absent"}


def read_input_rows(name):
    return [json.loads(line) for line in (INPUTS_DIRECTORY / name).read_bytes().splitlines()]


@pytest.mark.parametrize("row", read_input_rows("pastes.jsonl"), ids=lambda row: row["id"])
def test_edge_case_paste_gives_its_expected_result(starter_pipeline, row):
    expected = row["expect"]
    # A misspelled key would otherwise disable its assertion.
    assert expected.keys() <= EXPECTATION_KEYS
    answer = starter_pipeline.answer_query(parse_paste(row["text"]))
    first_url = answer.matches[0].url
    assert answer.verdict in expected["verdict"]
    assert answer.error.lines
    if "url" in expected:
        assert first_url == expected["url"]
    if "not_url_known" in expected:
        assert (answer.verdict, first_url) != ("known", expected["not_url_known"])
    if "line_contains" in expected:
        assert any(expected["line_contains"] in line.text for line in answer.error.lines[:3])
    for secret in expected.get("absent", []):
        assert secret.encode() not in to_json(answer)


@pytest.mark.slow
def test_each_edge_case_source_file_is_indexed_or_reported_as_skipped(knowledge_base):
    (report,) = knowledge_base.add_sources([Source("sources", str(INPUTS_DIRECTORY / "sources"))])
    skipped_locations = " ".join(skipped.location for skipped in report.skipped)
    assert "issues-cut-row.jsonl" in skipped_locations
    for row in read_input_rows("sources.jsonl"):
        if row["ask"] is None:
            assert row["file"] in skipped_locations
            continue
        answer = AnswerPipeline(knowledge_base).answer_query(parse_paste(row["ask"]))
        assert answer.verdict == "known", row["file"]
        assert row["title_contains"] in answer.matches[0].title
        assert row["step_contains"] in "\n".join(step.text for step in answer.matches[0].resolution.steps)


@pytest.mark.slow
def test_neuron_queries_meet_the_accuracy_baseline(starter_pipeline):
    outcomes = run_queries(starter_pipeline, NEURON_QUERIES)
    known_correctness = [outcome.rank == 1 for outcome in outcomes if outcome.verdict == "known"]
    assert sum(outcome.rank == 1 for outcome in outcomes) >= 19
    assert known_correctness.count(True) >= 12
    assert known_correctness.count(False) <= 1
    assert [outcome.query.id for outcome in outcomes if outcome.is_fix_correct is False] == []


def test_query_is_not_known_when_its_case_is_excluded(starter_pipeline):
    index = starter_pipeline.knowledge_base.get_snapshot().restrict_to(UNRESTRICTED_SCOPE)
    answerable_queries = [query for query in NEURON_QUERIES if query.relevant]
    top_results = [
        starter_pipeline.find_results(parse_paste(query.text), exclude_relevant_entries(query, index), 1)[0]
        for query in answerable_queries
    ]
    known_count = sum(result.confidence >= KNOWN_THRESHOLD for result in top_results)
    assert known_count < 0.05 * len(answerable_queries)


def test_each_failure_in_a_long_log_gets_a_separate_answer(starter_pipeline):
    progress_lines = "\n".join(f"step {number} done" for number in range(80))
    first_error = "ERROR  MPMD detected but reload is not supported yet"
    log = f"{first_error}\n{progress_lines}\nERROR: neuron-ls: command not found"
    answer = starter_pipeline.answer_query(parse_paste(log))
    results = {
        (failure.verdict, failure.matches[0].url.rpartition("/")[2])
        for failure in (answer, *answer.other_failures)
    }
    assert results == {("known", "21"), ("known", "447")}


@pytest.mark.slow
def test_first_match_is_independent_of_the_limit(starter_pipeline):
    for query in NEURON_QUERIES:
        short_answer, long_answer = (
            starter_pipeline.answer_query(parse_paste(query.text), limit) for limit in (1, 10)
        )
        assert (len(short_answer.matches), len(long_answer.matches)) == (1, 10)
        assert (short_answer.verdict, short_answer.matches[0]) == (
            long_answer.verdict,
            long_answer.matches[0],
        )
