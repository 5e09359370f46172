import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support.evaluation import LEASE_ERROR


@pytest.mark.slow
def test_duplicates_are_scored_with_a_note_when_there_are_too_few(tracker, run_cli):
    tracker.add_error_issues(duplicate_count=3)
    tracker.index_issues()
    run = json.loads(run_cli("eval", "--from-duplicates", "--json").stdout)
    assert run["scores"]["casebook"]["paste"]["hit@1"]["value"] == 1
    assert [query["rank"] for query in run["queries"] if query["kind"] == "paste"] == [1, 1, 1]
    assert any("Too few duplicate links" in note for note in run["notes"])
    assert "expired" not in json.dumps(run)


@pytest.mark.slow
def test_error_suggests_the_label_command_when_there_are_no_duplicate_links(tracker, run_cli):
    tracker.add_issue(1, "Lease expires", LEASE_ERROR)
    tracker.index_issues()
    result = run_cli("eval", "--from-duplicates")
    assert result.exit_code == 1
    assert "casebook label" in result.stderr


@pytest.mark.slow
def test_fail_on_regression_fails_for_a_worse_run_and_passes_for_an_equal_one(
    tracker, run_cli, tmp_path, zero_confidence_weights
):
    tracker.add_error_issues(duplicate_count=0)
    tracker.index_issues()
    queries_path = tmp_path / "queries.jsonl"
    baseline_path = tmp_path / "baseline.json"
    weights_path = tmp_path / "weights.json"
    queries = ({"id": url, "text": error, "relevant": [url]} for url, error in tracker.errors_by_url.items())
    queries_path.write_text("\n".join(map(json.dumps, queries)))
    # PowerShell's `>` redirection writes UTF-16.
    baseline_path.write_text(
        run_cli("eval", queries_path, "--no-baselines", "--json").stdout, encoding="utf-16"
    )
    weights_path.write_text(zero_confidence_weights.model_dump_json())
    arguments = ("eval", queries_path, "--no-baselines", "--compare", baseline_path, "--fail-on-regression")
    assert run_cli(*arguments).exit_code == 0
    regressed_result = run_cli(*arguments, "--weights", weights_path)
    assert regressed_result.exit_code == 1
    assert "paste brier" in regressed_result.stderr

    queries_path.write_text(json.dumps({"id": "other", "text": LEASE_ERROR, "relevant": []}))
    assert "no query in common" in run_cli(*arguments).stderr
    assert "Only one of" in run_cli(*arguments, "--as-asked").stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ((), "Give either"),
        (("--from-duplicates", "--fail-on-regression"), "needs --compare"),
        (("--from-duplicates", "--compare", __file__), "not a saved run"),
        (("--from-duplicates", "--weights", __file__), "holds no weights"),
        (("--from-duplicates", "--html", f"{__file__}/report.html"), "no folder"),
        (("--from-duplicates",), "no threads"),
    ],
)
def test_invalid_invocation_fails_with_the_reason(run_cli, arguments, expected_message):
    result = run_cli("eval", *arguments)
    assert result.exit_code
    assert expected_message in result.stderr


@pytest.mark.slow
def test_html_report_escapes_markup_in_missed_queries(tracker, run_cli, tmp_path):
    markup = "<script>alert(1)</script><img src=x>"
    url = tracker.add_issue(1, f"Lease {markup}", LEASE_ERROR)
    tracker.index_issues()
    queries_path = tmp_path / "queries.jsonl"
    report_path = tmp_path / "report.html"
    query = {
        "id": markup,
        "kind": markup,
        "text": f"{LEASE_ERROR}\n{markup}",
        "relevant": ["javascript:alert(1)"],
    }
    queries_path.write_text(json.dumps(query))
    assert run_cli("eval", queries_path, "--html", report_path).exit_code == 0
    page = LexborHTMLParser(report_path.read_text(encoding="utf-8"))
    assert page.css_first("details pre").text() == query["text"]
    assert [(link.text(), link.attributes["href"]) for link in page.css("a")] == [(f"Lease {markup}", url)]
    assert len(page.css("svg polyline")) == 3
    assert not page.css("script, img, link")
