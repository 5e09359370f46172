"""Escapes the commands that CI runners read from a job's output, so that indexed text cannot issue one."""

import re

# GitHub Actions: `::add-mask::x` at the start of a line.
_LINE_COMMAND_PATTERN = re.compile(r"^(?=[^\S\n]*+::.*::)", re.MULTILINE)
# Anywhere in a line. GitHub Actions: `##[error]x`. Azure Pipelines: `##vso[…]`. TeamCity: `##teamcity[…]`.
_INLINE_COMMAND_PATTERN = re.compile(r"##(?=(?:vso|teamcity)?\[)", re.IGNORECASE)


def escape_ci_commands(text: str) -> str:
    """Return `text` with a character inserted into each CI command, so that the runner ignores it."""
    return _INLINE_COMMAND_PATTERN.sub("## ", _LINE_COMMAND_PATTERN.sub("│", text))


def escape_ci_commands_in_json(text: str) -> str:
    """Return the JSON `text` with a Unicode escape in each CI command, which leaves its value unchanged."""
    return _INLINE_COMMAND_PATTERN.sub(r"#\\u0023", text)
