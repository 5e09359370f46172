"""`casebook token`."""

import shutil


def test_invalid_token_commands_fail_with_an_explanation(run_cli, access_template_directory, data_directory):
    shutil.copytree(access_template_directory, data_directory)
    run_cli("token", "create", "ci")
    expected_messages = {
        ("create", "ci"): "Revoke it",
        ("create", "two words"): "no spaces",
        ("create", "a", "--source", "taem"): 'No source is named "taem"',
        ("create", "a", "--admin", "--source", "team"): "every source",
        ("revoke", "a"): "casebook token list",
    }
    for arguments, expected_message in expected_messages.items():
        result = run_cli("token", *arguments)
        assert (result.exit_code, result.stdout) == (1, "")
        assert expected_message in result.stderr
