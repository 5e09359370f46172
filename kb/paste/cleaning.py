"""Remove the formatting that terminals, chat clients and web pages add to text, preserving line numbers."""

import html
import re
from collections import Counter
from collections.abc import Callable

_BLOCK_CHARS = 65_536
_ANSI_ESCAPE_PATTERN = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]{0,300}+\x07?|[()][A-B0-2]|[=>78\\M])?"
)
# ANSI codes whose ESC character was replaced by a printable form or removed.
_LITERAL_ESCAPE_PATTERN = re.compile(
    r"(?:\\(?:x1[bB]|u001[bB]|033|e)|\^\[|#033|[␛�←])\[[0-9;]{0,20}[mK]|\[[0-9;]{1,12}m(?!s?\])"
)
_LITERAL_ESCAPE_PREFILTER = re.compile(r"\[(?:0|0?[01];\d\d|3\d)m")
_NONPRINTING_CHARACTER_PATTERN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\xa0\xad\u2000-\u200f\u2028\u2029\u202f\u2060\u3000\ufeff\ud800-\udfff]"
)
_SPACE_CHARACTERS = frozenset(
    "\xa0\u2028\u2029\u202f\u3000\x0b\x0c" + "".join(map(chr, range(0x2000, 0x200B)))
)
_CONTROL_DELETION_TABLE = dict.fromkeys([*range(9), 11, 12, *range(14, 32), 127])
_HTML_ENTITY_PATTERN = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{2,5}|#x[0-9a-fA-F]{2,4});")
_HTML_OR_SLACK_TAG_PATTERN = re.compile(
    r"<(?:/?(?:pre|code|details|summary|blockquote)|/(?:span|div|p|b)|p|b|(?:span|div|pre"
    r"|code) [^<>\n]{1,200}"
    r"|[@#][UWC][A-Z0-9]{6,}(?:\|[^<>\n]{0,80})?|(?:https?|mailto):[^<>|\s]{1,500}\|(?P<label>[^<>\n]{1,200})"
    r"|(?P<break>br ?/?))>"
)
_JIRA_FENCE_PATTERN = re.compile(r"\{(?:code|noformat|quote|panel)(?::[^{}\n]{0,80})?\}")
_MIN_WRAP_WIDTH_CHARS = 60
# The number of lines of a width that indicates hard wrapping. Common terminal widths need fewer lines.
_MIN_WRAPPED_LINES_BY_WIDTH = {80: 1, 72: 2, 76: 2, 100: 2, 120: 2, 132: 2}
_DEFAULT_MIN_WRAPPED_LINES = 3
# Lines of exactly the wrap width must outnumber longer lines by more than this factor.
_WRAPPED_LINE_RATIO_THRESHOLD = 2
# Consecutive lines that share a prefix of this length are separate log records.
_RECORD_PREFIX_CHARS = 4
_RECORD_START_PATTERN = re.compile(
    r"\s\s|\t|\[|\d{4}[-/]|\d\d:\d\d|\s*(?:at |File \"|Traceback|Caused by|[$>#|│+*-] |```)"
    r"|[\w.]{0,80}(?i:error|exception|warning|info|debug|note)\b[: ]"
)


def clean_text(text: str) -> str:
    """Return `text` without colour codes, non-printing characters and markup.

    In the result, `\\r` separates messages that share a line.
    """
    if "\x1b" in text:
        text = _substitute_in_blocks(_ANSI_ESCAPE_PATTERN, "", text)
    if _LITERAL_ESCAPE_PREFILTER.search(text):
        text = _substitute_in_blocks(_LITERAL_ESCAPE_PATTERN, "", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    if "<" in text:
        text = _substitute_in_blocks(_HTML_OR_SLACK_TAG_PATTERN, _replace_tag, text)
    if "&" in text:
        text = _substitute_in_blocks(_HTML_ENTITY_PATTERN, _decode_entity, text)
    if "{" in text:
        text = _substitute_in_blocks(_JIRA_FENCE_PATTERN, "```", text)
    if text.isascii():
        return text.translate(_CONTROL_DELETION_TABLE)
    return _substitute_in_blocks(_NONPRINTING_CHARACTER_PATTERN, _replace_nonprinting_character, text)


def _replace_tag(tag: re.Match[str]) -> str:
    """Return a message separator if `tag` is a line break, its label if it is a link, otherwise ""."""
    if tag["break"]:
        return "\r"
    return tag["label"] or ""


def _decode_entity(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]).replace("\n", "\r")


def _replace_nonprinting_character(character: re.Match[str]) -> str:
    return " " if character[0] in _SPACE_CHARACTERS else ""


def _substitute_in_blocks(
    pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str], text: str
) -> str:
    """Return `pattern.sub(replacement, text)`, computed in blocks to limit memory use.

    `sub` allocates a string for every gap between matches, and retains them all until it returns.
    """
    blocks = []
    start = 0
    while start < len(text):
        # Each block ends at the end of a match, so that no match is split.
        last_match = pattern.search(text, start + _BLOCK_CHARS)
        end = last_match.end() if last_match else len(text)
        blocks.append(pattern.sub(replacement, text[start:end]))
        start = end
    return "".join(blocks)


def join_hard_wrapped_lines(text: str) -> str:
    """Join the lines of `text` that were wrapped at a fixed width. Continuation lines become empty."""
    lines = text.split("\n")
    width = _detect_wrap_width(lines)
    if width is None:
        return text
    start = 0
    while start < len(lines):
        end = start + 1
        while (
            end < len(lines) and len(lines[end - 1]) == width and _is_continuation(lines[start], lines[end])
        ):
            end += 1
        if end > start + 1:
            lines[start:end] = ["".join(lines[start:end])] + [""] * (end - start - 1)
        start = end
    return "\n".join(lines)


def _detect_wrap_width(lines: list[str]) -> int | None:
    """Return a width that many `lines` have and few exceed, or None if there is none."""
    counts_by_width = Counter(map(len, lines))
    longer_count = 0
    for width in sorted(counts_by_width, reverse=True):
        if width < _MIN_WRAP_WIDTH_CHARS:
            break
        line_count = counts_by_width[width]
        min_line_count = _MIN_WRAPPED_LINES_BY_WIDTH.get(width, _DEFAULT_MIN_WRAPPED_LINES)
        if line_count > _WRAPPED_LINE_RATIO_THRESHOLD * longer_count and line_count >= min_line_count:
            return width
        longer_count += line_count
    return None


def _is_continuation(line: str, next_line: str) -> bool:
    """Return whether `next_line` continues the full-width `line`."""
    # A complete line can have exactly the wrap width by coincidence.
    if line[-1] in ".!')\"" and re.match(r"[A-Z][a-z]+ |\d+\s", next_line):
        return False
    is_border = line[-1] in "│╮╯─" or line.endswith(("===", "---", "***"))
    return (
        bool(next_line)
        and not is_border
        and line[:_RECORD_PREFIX_CHARS] != next_line[:_RECORD_PREFIX_CHARS]
        and not _RECORD_START_PATTERN.match(next_line)
    )
