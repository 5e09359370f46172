"""The `casebook lint` and `casebook draft` commands."""

import json
from pathlib import Path

import pytest

from kb.case_format.parser import parse_case

ERROR = "FeederError: envelope feeder reported a skewed sheet during duplex alignment"
URL = "https://git.example/tarnwick/tarnwick/issues/1"
THREAD = {
    "number": 1,
    "title": "Envelopes jam",
    "body": f"```\n{ERROR}\n```",
    "url": URL,
    "state": "CLOSED",
    "author": {"login": "reporter-a"},
    "comments": [
        {"author": {"login": "maintainer-a"}, "body": "Run `tarnwick feeder recalibrate`."},
        {"author": {"login": "reporter-a"}, "body": "That fixed it, thanks."},
    ],
}


def write_case(directory, name, symptom, front_matter="", fix="## Fix\n\nClean the rollers.\n"):
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(
        f"---\ntitle: {name}\n{front_matter}---\n## Symptom\n\n```\n{symptom}\n```\n\n{fix}"
    )


def test_lint_reports_a_format_error_with_its_line_number(run_cli, tmp_path):
    write_case(tmp_path / "cases", "a.md", ERROR, "status: solved\n")
    result = run_cli("lint", tmp_path / "cases")
    assert result.exit_code == 1
    assert 'a.md:3: status "solved" is not one of' in result.output


def test_lint_reports_a_symptom_that_matches_another_case(run_cli, tmp_path):
    write_case(tmp_path / "cases", "a.md", f"{ERROR} in tray <*>")
    write_case(tmp_path / "cases", "b.md", ERROR)
    assert "also matches" in run_cli("lint", tmp_path / "cases").output


def test_lint_reports_a_symptom_that_does_not_retrieve_its_case(run_cli, tmp_path):
    write_case(tmp_path / "cases", "a.md", "<*>: <*>")
    assert "does not find its own case" in run_cli("lint", tmp_path / "cases").output


@pytest.mark.slow
def test_lint_reports_an_unresolved_case_whose_thread_has_a_fix(run_cli, tmp_path):
    (tmp_path / "issues.json").write_text(json.dumps([THREAD]))
    write_case(tmp_path / "cases", "a.md", ERROR, f"url: {URL}\nstatus: unresolved\n", fix="")
    assert run_cli("lint", tmp_path / "cases").exit_code == 0
    run_cli("add", tmp_path / "issues.json")
    result = run_cli("lint", tmp_path / "cases")
    assert result.exit_code == 1
    assert "fix" in result.output


def test_draft_from_a_file_or_an_indexed_thread_passes_lint(run_cli, tmp_path):
    export_path = tmp_path / "issues.json"
    export_path.write_text(json.dumps([THREAD]))
    assert run_cli("draft", export_path, "-o", tmp_path / "case.md").exit_code == 0
    assert run_cli("lint", tmp_path / "case.md").exit_code == 0
    run_cli("add", export_path)
    draft = run_cli("draft", URL).stdout
    assert "tarnwick feeder recalibrate" in draft
    assert draft == (tmp_path / "case.md").read_text()


def test_draft_includes_the_fix_version_from_the_changelog(run_cli, tmp_path):
    project_directory = tmp_path / "project"
    project_directory.mkdir()
    fixed_thread = THREAD | {"comments": [{"author": {"login": "maintainer-a"}, "body": "Fixed in #12."}]}
    (project_directory / "issues.json").write_text(json.dumps([fixed_thread]))
    (project_directory / "CHANGELOG.md").write_text("# Changelog\n\n## 2.4.1\n\n- Straighter path (#12)\n")
    run_cli("add", project_directory)
    assert list(parse_case(run_cli("draft", URL).stdout, "a.md", URL).problems[0].fixed_in.values()) == [
        "2.4.1"
    ]


def test_draft_does_not_overwrite_a_file(run_cli, tmp_path):
    export_path = tmp_path / "issues.json"
    export_path.write_text(json.dumps([THREAD]))
    (tmp_path / "case.md").write_text("existing content")
    assert run_cli("draft", export_path, "-o", tmp_path / "case.md").exit_code == 1
    assert (tmp_path / "case.md").read_text() == "existing content"


@pytest.mark.slow
def test_starter_cases_pass_lint(run_cli):
    cases_directory = Path(__file__).parents[3] / "kb" / "cases"
    case_count = len(list(cases_directory.rglob("*.md")))
    result = run_cli("lint", cases_directory)
    assert case_count > 0
    assert (result.output, result.exit_code) == (f"{case_count} cases, 0 faults\n", 0)
