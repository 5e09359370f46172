import gzip
import json

import pytest
from click.testing import CliRunner

from eval.benchmarks import fit_resolutions, resolutions
from eval.datasets import labelled_threads

FIX_REPLY = "The frobnicator wants a restart."
OFF_TOPIC_REPLY = "Lovely weather over here today."


def write_jsonl(path, records):
    """Write `records` to `path` as JSON Lines, compressed if its suffix is `.gz`."""
    path.parent.mkdir(exist_ok=True)
    content = "\n".join(map(json.dumps, records)).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def build_issue(number, *replies):
    return {
        "url": f"https://github.com/acme/tool/issues/{number}",
        "title": "Hangs",
        "author": {"login": "reporter-a"},
        "comments": [{"author": {"login": "user-a"}, "body": body} for body in replies],
    }


def build_resolved_issues(numbers):
    """Return an issue for each of `numbers`, whose first reply is the fix and whose second is off-topic."""
    return [build_issue(number, f"{FIX_REPLY} {number}", f"{OFF_TOPIC_REPLY} {number}") for number in numbers]


def build_label(issue, fix_index, **fields):
    return {"url": issue["url"], "status": "proposed", "resolution": [fix_index], "failed": [], **fields}


def build_held_out_label(issue, fix_index):
    return build_label(issue, fix_index, tracker="tool", part="held-out")


@pytest.fixture
def benchmark_directory(tmp_path, monkeypatch):
    """A directory with 20 labelled, 18 unlabelled and 2 held-out threads. One held-out label is incorrect."""
    labelled_issues = build_resolved_issues(range(20))
    held_out_issues = [build_issue(number, "Update the driver.", "+1") for number in (20, 21)]
    unlabelled_issues = build_resolved_issues(range(22, 40))
    write_jsonl(tmp_path / "resolutions/issues.jsonl.gz", labelled_issues)
    write_jsonl(tmp_path / "resolutions/labels.jsonl", [build_label(issue, 0) for issue in labelled_issues])
    write_jsonl(tmp_path / "tool/issues.jsonl.gz", held_out_issues + unlabelled_issues)
    held_out_labels = [build_held_out_label(issue, index) for index, issue in enumerate(held_out_issues)]
    write_jsonl(tmp_path / "held_out.jsonl", held_out_labels)
    monkeypatch.setattr(labelled_threads, "RESOLUTION_LABELS_PATH", tmp_path / "held_out.jsonl")
    monkeypatch.setattr(fit_resolutions, "DEFAULT_WEIGHTS_PATH", tmp_path / "weights.json")
    return tmp_path


@pytest.mark.slow
def test_held_out_threads_are_scored_and_training_threads_are_cross_validated(benchmark_directory):
    result = CliRunner().invoke(resolutions.main, [str(benchmark_directory)])
    output = " ".join(result.output.split())
    assert "held-out: 2 threads first step from a right comment 1 of 2 0.50" in output
    assert "benchmark: 20 threads first step from a right comment 20 of 20" in output


@pytest.mark.slow
def test_fitting_learns_term_weights_from_unlabelled_threads_and_ignores_held_out_labels(benchmark_directory):
    weights_path = benchmark_directory / "weights.json"
    assert CliRunner().invoke(fit_resolutions.main, [str(benchmark_directory)]).exit_code == 0
    weights = json.loads(weights_path.read_text())
    assert weights["terms"]["frobnicator"] > 0 > weights["terms"]["weather"]
    assert weights["evidence"]["wording"] > 0

    changed_labels = [build_held_out_label(build_issue(number), 1) for number in (20, 21)]
    write_jsonl(benchmark_directory / "held_out.jsonl", changed_labels)
    assert CliRunner().invoke(fit_resolutions.main, [str(benchmark_directory)]).exit_code == 0
    assert json.loads(weights_path.read_text()) == weights


def test_error_names_the_missing_labels_file(tmp_path):
    result = CliRunner().invoke(resolutions.main, [str(tmp_path)])
    assert result.exit_code == 1
    assert "resolutions/labels.jsonl" in result.output
