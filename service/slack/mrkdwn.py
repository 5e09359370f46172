"""Convert untrusted text to mrkdwn, Slack's markup. The output has no mentions, and links show their URLs."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from kb.text.markdown import normalize_newlines
from service.rendering.control_characters import strip_control_characters

ELLIPSIS = "…"
CODE_FENCE = "```"
MAX_LINK_CHARS = 1000
MAX_UNLINKED_URL_CHARS = 300
# The percentage of a line that is kept in each attempt to make its escaped form fit.
TRUNCATION_KEEP_PERCENT = 90

_BLOCK_PARSER = MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])
# The host may not contain `@`, because `https://github.com@evil.example` looks like a link to GitHub.
_URL_PATTERN = r"https?://[A-Za-z0-9.:-]{1,260}+(?:[/?#][^\s<>|`\"]{0,1000}+)?"
_INLINE_MARKUP_PATTERN = re.compile(
    r"(?P<code>`[^`]{1,1000}+`)"
    r"|!?\[(?P<label>[^\[\]]{0,200}+)\]\((?P<target>https?://[^\s()]{1,1000}+)\)"
    rf"|(?<![<\w])(?P<url>{_URL_PATTERN})(?![^\s\"),;!'*])"
    r"|(?<![^\s(])\*\*(?P<bold>\w[^*`]{0,200}+)\*\*(?![\w/])"
)
# Matches a word and the whitespace after it. A code span counts as part of one word.
_WORD_PATTERN = re.compile(r"(?:`[^`]{1,1000}+`|\S)++\s*")
# Matches the position after a newline that is not a shell line continuation.
_COMMAND_BOUNDARY_PATTERN = re.compile(r"(?<=[^\\]\n)")


class _Segment(NamedTuple):
    """Represent either the content of a code block or the prose between code blocks."""

    text: str
    is_code: bool


def count_utf16_units(text: str) -> int:
    """Return the length of `text` in UTF-16 code units, the larger of the two measures that Slack may use."""
    return len(text.encode("utf-16-le", errors="replace")) // 2


def escape_text(text: str) -> str:
    """Return `text` with only printable characters, and with `&`, `<` and `>` escaped."""
    text = strip_control_characters(text).encode(errors="replace").decode()
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def format_line(text: str, max_chars: int) -> str:
    """Return `text` escaped, on one line, and truncated with an ellipsis to at most `max_chars`."""
    text = " ".join(text.split())
    prefix = text[:max_chars]
    while True:
        line = escape_text(prefix)
        if prefix != text:
            line += ELLIPSIS
        if count_utf16_units(line) <= max_chars:
            return line
        prefix = prefix[: len(prefix) * TRUNCATION_KEEP_PERCENT // 100]


def format_link(url: str) -> str:
    """Return a link that displays `url`, or plain text if `url` is too long or is not a safe HTTP(S) URL."""
    if re.fullmatch(_URL_PATTERN, url) and count_utf16_units(escape_text(url)) <= MAX_LINK_CHARS:
        return f"<{escape_text(url)}>"
    return format_line(url, MAX_UNLINKED_URL_CHARS)


def format_code_block(text: str, max_chars: int) -> str:
    """Return a code block with the leading lines of `text` that fit in `max_chars`."""
    code_block, _ = _render_segments([_Segment(text, is_code=True)], max_chars)
    return code_block


def convert_markdown(markdown: str, max_chars: int) -> tuple[str, bool]:
    """Return `markdown` as mrkdwn of at most `max_chars`, and whether the result is complete."""
    return _render_segments(_split_segments(normalize_newlines(markdown)), max_chars)


def _split_segments(markdown: str) -> Iterator[_Segment]:
    """Yield the alternating prose and code segments of `markdown`."""
    lines = markdown.split("\n")
    prose_start = 0
    for token in _BLOCK_PARSER.parse(markdown):
        if token.type in ("fence", "code_block") and token.map:
            code_start, code_end = token.map
            yield _Segment("\n".join(lines[prose_start:code_start]), is_code=False)
            yield _Segment(token.content, is_code=True)
            prose_start = code_end
    yield _Segment("\n".join(lines[prose_start:]), is_code=False)


def _render_segments(segments: Iterable[_Segment], max_chars: int) -> tuple[str, bool]:
    """Return `segments` as mrkdwn of at most `max_chars`, and whether the result is complete.

    Code is truncated only between commands, because a prefix of `rm -rf /tmp/cache` is a different command.
    """
    rendered_segments = []
    remaining_chars = max_chars - len(ELLIPSIS)
    for text, is_code in segments:
        remaining_chars -= len("\n")
        if is_code:
            remaining_chars -= 2 * len(f"{CODE_FENCE}\n")
        chunks = _split_commands(text) if is_code else _split_words(text)
        kept_chunks = []
        is_complete = True
        for chunk in chunks:
            remaining_chars -= count_utf16_units(chunk)
            if remaining_chars < 0:
                is_complete = False
                break
            kept_chunks.append(chunk)
        if content := "".join(kept_chunks).strip("\n").rstrip():
            rendered_segments.append(f"{CODE_FENCE}\n{content}\n{CODE_FENCE}" if is_code else content)
        if not is_complete:
            return "\n".join([*rendered_segments, ELLIPSIS]), False
    return "\n".join(rendered_segments), True


def _split_commands(code: str) -> Iterator[str]:
    """Yield each escaped line of `code`, together with its continuation lines."""
    for command in _COMMAND_BOUNDARY_PATTERN.split(code):
        # mrkdwn has no escape for a code fence, so a zero-width space is inserted to break it up.
        yield re.sub("``(?=`)", "``\u200b", escape_text(command))


def _split_words(prose: str) -> Iterator[str]:
    """Yield `prose` as mrkdwn, in chunks between which it can be truncated."""
    for line in prose.strip().split("\n"):
        words = _WORD_PATTERN.findall(_convert_prose_line(line.strip()) + "\n")
        yield from words or ["\n"]


def _convert_prose_line(line: str) -> str:
    """Return `line` with its inline Markdown converted to mrkdwn and all other text escaped."""
    parts = []
    offset = 0
    for match in _INLINE_MARKUP_PATTERN.finditer(line):
        parts.append(escape_text(line[offset : match.start()]))
        parts.append(_convert_inline_markup(match))
        offset = match.end()
    parts.append(escape_text(line[offset:]))
    return "".join(parts)


def _convert_inline_markup(match: re.Match[str]) -> str:
    """Return the mrkdwn for `match`, which is a Markdown link, a bare URL, bold text or a code span."""
    if target := match["target"]:
        label = "" if match["label"] == target else escape_text(match["label"])
        return f"{label} ({format_link(target)})" if label else format_link(target)
    if url_text := match["url"]:
        trailing_punctuation = ".,;:!?'*"
        if "(" not in url_text:
            trailing_punctuation += ")"
        url = url_text.rstrip(trailing_punctuation)
        return format_link(url) + url_text[len(url) :]
    if match["bold"]:
        return f"*{escape_text(match['bold'])}*"
    return escape_text(match["code"])
