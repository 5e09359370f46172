"""`casebook ask`."""

import json

import pytest

from kb.paste import MAX_PASTE_BYTES
from tests.support.sample_sources import BINARY_CONTENT, BUILD_LOG, PRIVATE_ERROR, PRIVATE_URL, UNKNOWN_ERROR

pytestmark = pytest.mark.usefixtures("sample_data_directory")


def test_argument_file_and_stdin_give_the_same_answer(run_cli, tmp_path):
    log_path = tmp_path / "build.log"
    log_path.write_text(BUILD_LOG, "utf-16")
    output = run_cli("ask", BUILD_LOG).stdout
    assert "ledgerctl release" in output
    assert run_cli("ask", "--file", log_path).stdout == output
    assert run_cli("ask", input=BUILD_LOG).stdout == output


def test_conversation_can_be_resumed_in_chat(run_cli):
    conversation_id = json.loads(run_cli("ask", "--json", PRIVATE_ERROR).stdout)["conversation"]
    assert PRIVATE_URL in run_cli("chat", "--conversation", conversation_id, input="").stdout


def test_known_verdict_lists_other_matches_only_with_the_limit_option(run_cli):
    assert "Next closest" not in run_cli("ask", PRIVATE_ERROR).stdout
    other_matches = run_cli("ask", "--limit", 3, PRIVATE_ERROR).stdout.partition("Next closest")[2]
    assert other_matches.count("https://") == 2


def test_file_path_given_as_text_suggests_the_file_option(run_cli, tmp_path):
    log_path = tmp_path / "build.log"
    log_path.write_text(BUILD_LOG)
    assert "use --file" in run_cli("ask", log_path).stderr
    # This text is longer than the maximum length of a path.
    assert run_cli("ask", "x" * 5000).stderr == ""


def test_unknown_verdict_exits_with_status_zero(run_cli):
    result = run_cli("ask", UNKNOWN_ERROR)
    assert result.exit_code == 0
    assert result.stdout.startswith("Unknown")


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize(
    ("stdin", "expected_message"),
    [(b"", "empty"), (BINARY_CONTENT, "binary"), (b"x" * (MAX_PASTE_BYTES + 1), "32 MiB")],
    ids=["empty", "binary", "oversized"],
)
def test_invalid_input_is_rejected_with_the_reason(
    run_cli, shared_server, is_remote, stdin, expected_message
):
    options = ["--server", shared_server.url] if is_remote else []
    result = run_cli("ask", *options, input=stdin)
    assert (result.exit_code, result.stdout) == (1, "")
    assert expected_message in result.stderr


def test_nonexistent_source_error_lists_the_sources(run_cli):
    result = run_cli("ask", "--source", "internol", PRIVATE_ERROR)
    assert "The sources are: helpdesk, internal, neuron." in result.stderr
