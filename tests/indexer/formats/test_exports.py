"""Detection of export files, and recovery from malformed ones."""

import json

import pytest

from indexer.formats.github.issues import parse_github_issue
from tests.support.exports import build_github_issue, parse_export_files

ISSUES = [build_github_issue(1), build_github_issue(2)]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ISSUES, indent=2),
        json.dumps(build_github_issue(1)) + "\r\n\r\n" + json.dumps(build_github_issue(2)),
        json.dumps([build_github_issue(1)]) + json.dumps([build_github_issue(2)]),
        f"```json\n// Last week's\n{json.dumps(ISSUES, indent=2)}\n```",
        json.dumps([[build_github_issue(1)], [build_github_issue(2)]]),
        json.dumps({"total_count": 2, "items": ISSUES}),
        json.dumps({"data": {"repository": {"issues": {"nodes": ISSUES}}}}),
    ],
)
def test_every_json_layout_parses_to_the_same_threads(text):
    entries, skipped = parse_export_files({"ISSUES.JSON.GZ": text})
    assert entries == [parse_github_issue(issue) for issue in ISSUES]
    assert skipped == []


@pytest.mark.parametrize(
    "invalid_row", ['{"number": 2, "comments": [', '{"number": 2, "body": "cut', '{"a":' * 5000, "{}"]
)
def test_invalid_row_is_reported_and_other_rows_are_kept(invalid_row):
    rows = [json.dumps(build_github_issue(1)), invalid_row, json.dumps(build_github_issue(3))]
    entries, skipped = parse_export_files({"a.jsonl": "\n".join(rows)})
    assert [entry.title for entry in entries] == ["Failure 1", "Failure 3"]
    assert [(item.location, item.is_error) for item in skipped] == [("a.jsonl:2", True)]


@pytest.mark.parametrize("suffix", ["", ', {"number": 2, "ti'])
def test_truncated_array_yields_its_complete_rows(suffix):
    entries, skipped = parse_export_files({"a.json": "[" + json.dumps(build_github_issue(1)) + suffix})
    assert (len(entries), skipped[0].is_error) == (1, True)


@pytest.mark.parametrize(
    "text", ["", "[" * 9000, "HTTP 502", '{"message": "Bad credentials", "documentation_url": ""}']
)
def test_output_of_a_failed_export_is_an_error(text):
    _, skipped = parse_export_files({"issues.json": text})
    assert [item.is_error for item in skipped] == [True]


@pytest.mark.parametrize(
    ("name", "text"), [("package.json", '{"name": "a"}'), ("a.json", "[1]"), ("a.csv", "x,y\n1,2")]
)
def test_unrelated_file_is_skipped_without_an_error(name, text):
    entries, skipped = parse_export_files({name: text})
    assert (entries, [item.is_error for item in skipped]) == ([], [False])


def test_unpaired_surrogate_is_replaced():
    entries, _ = parse_export_files({"a.json": [build_github_issue(1, body="cut \ud83d")]})
    assert entries[0].text == "cut ?"
