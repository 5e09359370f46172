"""Escaping of indexed text in the output of commands."""

import json

from tests.support.sample_sources import PRIVATE_ERROR

# GitHub Actions and Azure Pipelines commands, and one line that only resembles a command.
FIX_WITH_CI_COMMANDS = (
    "```\n::add-mask::e\n  ::error file=a::b\necho ##[error]c ##vso[task.complete]\n::1 localhost\n```"
)


def test_ci_runner_commands_in_indexed_text_are_escaped(run_cli, tmp_path):
    case_path = tmp_path / "case.md"
    case_path.write_text(
        f"# Lease\n## Symptom\n```\n{PRIVATE_ERROR}\n```\n## Resolution\n{FIX_WITH_CI_COMMANDS}\n"
    )
    run_cli("add", case_path)
    text_outputs = [
        run_cli("ask", PRIVATE_ERROR).stdout,
        run_cli("ask", "--format", "markdown", PRIVATE_ERROR).stdout,
        run_cli("show", case_path.as_uri()).stdout,
        run_cli("chat", input=PRIVATE_ERROR).stdout,
    ]
    answer_json = run_cli("ask", "--json", PRIVATE_ERROR).stdout
    entry_json = run_cli("show", "--json", case_path.as_uri()).stdout

    for output in (*text_outputs, answer_json, entry_json):
        assert "add-mask" in output
        assert not [line for line in output.splitlines() if line.lstrip().startswith(("::add", "::error"))]
        assert "##[" not in output
        assert "##vso[" not in output
    for output in text_outputs:
        assert " ::1 localhost\n" in output
    for entry in (json.loads(answer_json)["matches"][0], json.loads(entry_json)):
        assert entry["resolution"]["steps"][0]["text"] == FIX_WITH_CI_COMMANDS
