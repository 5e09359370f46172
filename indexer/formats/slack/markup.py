"""Converts Slack's message markup to Markdown, and reverses Slack's escaping and automatic linking."""

import re
from collections.abc import Mapping

from indexer.formats.markup import format_code_block, join_blocks

# Slack escapes the angle brackets that a user types, so every unescaped pair is a link or a mention.
_REFERENCE_PATTERN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_CODE_SPAN_PATTERN = re.compile(r"(`[^`\n]+`)")
_EMPHASIS_PATTERN = re.compile(r"(?<![^\s(])([*~])(\w(?:[^*~\n]{0,200}[\w.:!?)])?)\1(?![^\s.,:;!?)])")
# A Slack quote ends with its line. A Markdown quote would include the next line unless a blank line follows.
_LAST_QUOTE_LINE_PATTERN = re.compile(r"^(&gt;.*\n)(?!&gt;|\n)", re.MULTILINE)


def convert_slack_to_markdown(text: str, names_by_id: Mapping[str, str]) -> str:
    """Return the Slack message `text` as Markdown. `names_by_id` resolves user and channel mentions."""
    # Segments alternate between prose and code. An unmatched last fence is literal text.
    segments = text.split("```")
    if len(segments) % 2 == 0:
        segments[-2:] = ["```".join(segments[-2:])]
    blocks = []
    for index, segment in enumerate(segments):
        if index % 2 == 1:
            blocks.append(format_code_block(_unescape_text(segment, names_by_id, is_code=True)))
        else:
            blocks.append(_convert_prose(segment, names_by_id))
    return join_blocks(blocks)


def _convert_prose(text: str, names_by_id: Mapping[str, str]) -> str:
    """Return `text`, which has no code blocks, as Markdown. Emphasis in code spans is left unchanged."""
    text = _LAST_QUOTE_LINE_PATTERN.sub("\\1\n", text)
    fragments = []
    for index, segment in enumerate(_CODE_SPAN_PATTERN.split(text)):
        is_code = index % 2 == 1
        if not is_code:
            segment = _EMPHASIS_PATTERN.sub(r"\1\1\2\1\1", segment)
        fragments.append(_unescape_text(segment, names_by_id, is_code))
    return "".join(fragments).strip()


def _unescape_text(text: str, names_by_id: Mapping[str, str], is_code: bool) -> str:
    """Return `text` with its links and mentions converted, and its HTML entities decoded."""
    text = _REFERENCE_PATTERN.sub(lambda match: _convert_reference(match, names_by_id, is_code), text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _convert_reference(match: re.Match[str], names_by_id: Mapping[str, str], is_code: bool) -> str:
    """Return the link or mention in `match` as Markdown, or as the user typed it if `is_code`."""
    target, label = match.groups("")
    prefix = target[0]
    identifier = target[1:]
    if prefix in "@#":
        return prefix + (label or names_by_id.get(identifier) or identifier)
    if prefix == "!":
        return label or f"@{identifier}"
    if not label:
        return target
    # Slack links anything that resembles a host name, such as `setup.py`, even in code.
    target_without_scheme = target.partition(":")[2].lstrip("/")
    if is_code or label in (target, target_without_scheme):
        return label
    return f"[{label}]({target})"
