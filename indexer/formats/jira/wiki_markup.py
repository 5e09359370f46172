"""Converts Jira's wiki markup to Markdown. Code and program output are preserved exactly."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from indexer.formats.html import convert_html_fragment
from indexer.formats.markup import format_block_quote, format_code_block, format_code_span

_ISSUE_KEY_SUFFIX_PATTERN = re.compile(r"/[A-Z][A-Z0-9_]+-\d+/?$")
_OPENING_TAG_PATTERN = re.compile(
    r"\{(?<![{$\\]\{)(?P<tag>code|noformat|html)(?::(?P<parameters>[^{}\n]{0,200}))?\}", re.IGNORECASE
)
_CLOSING_TAG_PATTERNS = {
    tag: re.compile(rf"\{{{tag}\}}", re.IGNORECASE) for tag in ("code", "noformat", "html")
}
_TAG_AT_LINE_START_PATTERN = re.compile(r"^\{(?P<tag>code|noformat|html)(?::[^{}\n]{0,200})?\}", re.MULTILINE)
_LANGUAGE_PARAMETER_PATTERN = re.compile(r"(?:^|\|)(?:lang(?:uage)?=)?([\w+#-]+)(?:\||$)")
_MONOSPACE_SPAN_PATTERN = re.compile(r"\{\{(?:\{\})?((?:(?!\{\{)[^\n]){1,500}?)(?:\{\})?\}\}(?!\})")
_ESCAPED_PUNCTUATION_PATTERN = re.compile(r"\\([-{}\[\]])")
# A private-use character that replaces each monospace span while the rules are applied.
_SPAN_PLACEHOLDER = "\ue000"
# HTML parse time is quadratic in the nesting depth. Jira's field size limit is a third of this.
_MAX_HTML_CHARS = 100_000

_Replacement = str | Callable[[re.Match[str]], str]


class MarkupRule(NamedTuple):
    """A substitution from wiki markup to Markdown, with an example that a test runs."""

    # A substring of every match. Testing for it first is much faster than searching for `pattern`.
    required_substring: str
    pattern: re.Pattern[str]
    replacement: _Replacement
    example: str
    expected: str


def _build_rule(
    required_substring: str, pattern: str, replacement: _Replacement, example: str, expected: str
) -> MarkupRule:
    return MarkupRule(required_substring, re.compile(pattern, re.MULTILINE), replacement, example, expected)


def _convert_list_marker(match: re.Match[str]) -> str:
    """Return the indent and Markdown marker for the nested list markers in `match`, such as `#*`."""
    *parent_markers, marker = list(match[1])
    indent = "".join("   " if parent_marker == "#" else "  " for parent_marker in parent_markers)
    return "\n" + indent + ("1. " if marker == "#" else "- ")


def _convert_heading_marker(match: re.Match[str]) -> str:
    level = int(match[1])
    return f"\n{'#' * level} "


def _convert_table_header(match: re.Match[str]) -> str:
    cells = match[1].rstrip().rstrip("|").split("||")
    return f"|{'|'.join(cells)}|\n|{'---|' * len(cells)}"


# The rules are applied in order. Italics, strikethrough and similar markup are not converted: `_x_` means
# the same in Markdown, and `-x-` is usually a command-line option.
MARKUP_RULES = (
    # Lists are converted before headings, because a Markdown heading looks like a Jira numbered list item.
    _build_rule("", r"\n[ \t]?([*#]{1,6})[ \t]+(?=\S)", _convert_list_marker,
                "# Stop\n#* it", "1. Stop\n   - it"),
    _build_rule("h", r"\n[ \t]?h([1-6])\.[ \t]*", _convert_heading_marker, "h2. Fix", "## Fix"),
    _build_rule("bq. ", r"^bq\. ", "> ", "bq. said", "> said"),
    _build_rule("||", r"^[ \t]?\|\|(.+)", _convert_table_header,
                "||a||b||\n|1|2|", "|a|b|\n|---|---|\n|1|2|"),
    # The blank line prevents Markdown from parsing the previous line as a heading.
    _build_rule("----", r"^----[ \t]*$", "\n---", "a\n----", "a\n\n---"),
    _build_rule("{panel", r"\{panel:(?:[^{}\n]{0,200}\|)?title=([^|{}\n]+)[^{}\n]{0,200}\}", r"\n**\1**\n",
                "{panel:title=Fix}Stop{panel}", "**Fix**\nStop"),
    _build_rule("{", r"\{(?<!\$\{)(?:color|panel|anchor|info|note|tip|warning)(?::[^{}\n]{0,200})?\}", "",
                "{color:#f00}red{color}", "red"),
    # The visual editor wraps an emphasis marker in braces when it is adjacent to a word.
    _build_rule("{", r"\{([*_])\}", r"\1", "{_}now{_}", "_now_"),
    # Bold text must begin and end at a word, so that `rm *.o *.a` does not match.
    _build_rule("*", r"\*(?<![^\s(]\*)(\w(?:[^*\n]{0,200}[\w.:!?)])?)\*(?![^\s.,:;!?)])", r"**\1**",
                "*Note:* rm *.o *.a", "**Note:** rm *.o *.a"),
    _build_rule("[~", r"\[~(?:accountid:)?([^\[\]\s]{1,200})\]", r"@\1", "[~reporter-a]", "@reporter-a"),
    _build_rule("[^", r"\[\^([^\[\]\n]{1,200})\]", r"\1", "[^run.log]", "run.log"),
    _build_rule("[http", r"\[(https?://[^\[\]|\s]+)(?:\|[^\[\]\n]*)?\](?!\()", r"<\1>",
                "[https://a.example]", "<https://a.example>"),
    _build_rule("|", r"\[([^\[\]|\n]+)\| ?((?:https?://|mailto:)[^\[\]|\s]+)(?:\|[^\[\]\n]*)?\]", r"[\1](\2)",
                "[docs|https://a.example]", "[docs](https://a.example)"),
    _build_rule("!", r"!(?<!\w!)(?=\S)([^!|\n]{1,200}\.(?i:png|jpe?g|gif|svg|bmp))(?:\|[^!\n]{0,200})?!",
                r"![](<\1>)", "!a.png|thumbnail!", "![](<a.png>)"),
    # Only braces are unescaped, so that paths such as `C:\dir\*` and `\_build` keep their backslashes.
    _build_rule("\\", r"\\([{}])", r"\1", r"$\{HOME\}", "${HOME}"),
)  # fmt: skip


def is_jira_url(url: str) -> bool:
    """Return whether `url` ends in an issue key such as `PRINT-71`."""
    return _ISSUE_KEY_SUFFIX_PATTERN.search(url) is not None


def has_jira_blocks(text: str) -> bool:
    """Return whether `text`, whose markup language is unknown, has a closed Jira block such as `{code}`.

    Text with a Markdown code fence never qualifies, because `{code}` in source code is a format string.
    """
    if "{" not in text or "```" in text:
        return False
    opening_tag = _TAG_AT_LINE_START_PATTERN.search(text)
    if not opening_tag:
        return False
    return _CLOSING_TAG_PATTERNS[opening_tag["tag"]].search(text, opening_tag.end()) is not None


def convert_jira_to_markdown(markup: str) -> str:
    """Return the Jira wiki `markup` as Markdown."""
    text = markup.replace("\r\n", "\n").replace("\xa0", " ")
    blocks: list[str] = []
    # A quote may span code blocks, so this state persists across iterations.
    is_quoted = False
    offset = 0
    while True:
        opening_tag = _OPENING_TAG_PATTERN.search(text, offset)
        prose = text[offset : opening_tag.start()] if opening_tag else text[offset:]
        for index, segment in enumerate(prose.split("{quote}")):
            if index > 0:
                is_quoted = not is_quoted
            blocks.append(_apply_quote(_convert_prose(segment), is_quoted))
        if not opening_tag:
            return "\n\n".join(block for block in blocks if block)
        block, offset = _convert_tagged_block(text, opening_tag)
        blocks.append(_apply_quote(block, is_quoted))


def _convert_tagged_block(text: str, opening_tag: re.Match[str]) -> tuple[str, int]:
    """Return the block of `text` that `opening_tag` starts as Markdown, and the offset after the block."""
    tag = opening_tag["tag"].lower()
    if closing_tag := _CLOSING_TAG_PATTERNS[tag].search(text, opening_tag.end()):
        content = text[opening_tag.end() : closing_tag.start()]
        end_offset = closing_tag.end()
    else:
        # Jira renders everything after an unclosed tag as code.
        content = text[opening_tag.end() :]
        end_offset = len(text)
    if tag == "html":
        return _convert_html_macro(content), end_offset
    language_match = _LANGUAGE_PARAMETER_PATTERN.search(opening_tag["parameters"] or "")
    return format_code_block(content, language_match[1].lower() if language_match else ""), end_offset


def _apply_quote(text: str, is_quoted: bool) -> str:
    """Return `text` as a block quote if `is_quoted` and it is not empty, otherwise unchanged."""
    return format_block_quote(text) if is_quoted and text else text


def _convert_prose(text: str) -> str:
    """Return `text`, which has no tagged blocks, as Markdown. Rules do not apply inside monospace spans."""
    monospace_spans: list[str] = []
    if "{{" in text:
        segments = _MONOSPACE_SPAN_PATTERN.split(text.replace(_SPAN_PLACEHOLDER, ""))
        text = _SPAN_PLACEHOLDER.join(segments[::2])
        monospace_spans = segments[1::2]
    # The leading newline lets a pattern begin with `\n`, which is much faster than beginning with `^`.
    text = "\n" + text
    for rule in MARKUP_RULES:
        if rule.required_substring in text:
            text = rule.pattern.sub(rule.replacement, text)
    if monospace_spans:
        code_spans = (
            format_code_span(_ESCAPED_PUNCTUATION_PATTERN.sub(r"\1", span)) for span in monospace_spans
        )
        text = re.sub(_SPAN_PLACEHOLDER, lambda _: next(code_spans), text)
    return text.strip()


def _convert_html_macro(html: str) -> str:
    """Return `html` as Markdown, or unchanged if it is too long or too deeply nested.

    Issues migrated to Jira from another tracker keep their original text in an `{html}` macro.
    """
    if len(html) <= _MAX_HTML_CHARS and (body := LexborHTMLParser(html).body):
        with suppress(RecursionError):
            return convert_html_fragment(body, "")
    return html
