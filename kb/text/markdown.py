"""Parse the structure of Markdown: front matter, sections and blocks.

Every returned text is a verbatim span of the input, with newlines normalized to `\\n`. Line numbers start
at 1.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

HeadingRole = Literal["symptom", "cause", "resolution", "did_not_work", "alternative"]
BlockKind = Literal["paragraph", "item", "code", "heading", "quote", "html", "rule"]

# Spans are sliced by line, so inline parsing is unnecessary. The reference rule is disabled because it
# removes link definitions from the token stream, which would leave them in no block.
_PARSER = MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])
_BLOCK_KIND_BY_TOKEN_TYPE: dict[str, BlockKind] = {
    "paragraph_open": "paragraph",
    "list_item_open": "item",
    "fence": "code",
    "code_block": "code",
    "heading_open": "heading",
    "blockquote_open": "quote",
    "html_block": "html",
    "hr": "rule",
}
_LIST_MARKER_PATTERN = re.compile(r"\s*(?:[-+*]|\d+[.)])\s*")
_MIN_FENCE_CHARS = 3

_FRONT_MATTER_PATTERN = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD_NAME_PATTERN = re.compile(r"^(\w[\w .-]{0,60}):(?!//)", re.MULTILINE)

# Each must match a whole lower-case heading. "Error: disk full" names a specific problem, so it has no role.
_HEADING_REGEX_BY_ROLE: dict[HeadingRole, str] = {
    "symptom": r"symptoms?|errors?|error (?:messages?|output|text|logs?)|problem|issue|question|what you see"
    r"|(?:problem|issue) (?:description|statement|summary)|what happens|(?:observed|actual) behaviou?r",
    "cause": r"(?:root |possible |probable |likely )?causes?|reasons?|explanation|diagnosis"
    r"|why(?: (?:it|this) happens)?",
    "resolution": r"(?:(?:recommended|suggested|proposed|possible|temporary|permanent|quick) )?"
    r"(?:resolutions?|fix(?:es)?|solutions?|work ?arounds?|remedy|remediation|mitigations?|answer)"
    r"|resolving the (?:problem|issue)|how to (?:fix|resolve|solve)(?: it| this)?|what to do|what worked"
    r"|(?:resolution|remediation) steps|steps to (?:fix|resolve)|(?:recommended|corrective) actions?",
    "did_not_work": r"(?:what |things that )?(?:did|does)(?: not|n't) (?:work|help)|what failed"
    r"|failed (?:attempts?|fix(?:es)?)|tried (?:in vain|without success)|dead ends",
    "alternative": r"alternatives?|alternatively"
    r"|(?:alternative|alternate|other|another) (?:fix(?:es)?|solutions?|resolutions?|work ?arounds?)",
}
_ROLE_HEADING_PATTERN = re.compile(
    r"(?:\d+[.)]? )?(?:the )?(?:"
    + "|".join(f"(?P<{role}>{regex})" for role, regex in _HEADING_REGEX_BY_ROLE.items())
    + r")(?: \d+)?(?: ?\([^()]*\))?"
)
# "Solution 2: clear the cache" is one of several remedies, regardless of the text after the colon.
_NUMBERED_REMEDY_PATTERN = re.compile(
    r"^(\W{0,3}(?:solution|fix|workaround|alternative) \d+):.*", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Section:
    """A heading and the text between it and the next heading of any level.

    The text before the first heading is a section with level 0 and an empty heading.
    """

    level: int
    heading: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Block:
    """A top-level block or list item. `content` is `text` without its fences, list marker or `#`."""

    kind: BlockKind
    text: str
    line: int
    content: str
    # The info string after the opening fence, such as `python`.
    language: str = ""


class _Heading(NamedTuple):
    """A heading that occupies the zero-based lines `start_index:end_index`."""

    level: int
    text: str
    start_index: int
    end_index: int


class _StringLoader(yaml.BaseLoader):
    """A YAML loader that keeps every scalar a string, so that version 2.10 does not become 2.1."""

    def fetch_alias(self) -> None:
        """Reject aliases, because nested ones expand exponentially."""
        raise yaml.YAMLError


def normalize_newlines(text: str) -> str:
    """Return `text` with CRLF and CR replaced by LF, so that its lines match the parser's line numbers."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_front_matter(text: str) -> tuple[dict[str, Any], str, int]:
    """Return the front matter fields of `text`, its body, and the line number on which the body starts.

    Keys are normalized to `snake_case`. Values are strings, or lists and dicts of strings. Each field is
    parsed separately, and one that is not valid YAML keeps its raw text.
    """
    text = normalize_newlines(text).removeprefix("\ufeff")
    match = _FRONT_MATTER_PATTERN.match(text)
    if not match:
        return {}, text, 1
    preamble, *names_and_values = _FIELD_NAME_PATTERN.split(match[1])
    if any(line.strip() and not line.lstrip().startswith("#") for line in preamble.split("\n")):
        # This is prose between two horizontal rules, not front matter.
        return {}, text, 1
    keys = map(normalize_field_name, names_and_values[::2])
    raw_values = names_and_values[1::2]
    fields = {key: _parse_field_value(key, value) for key, value in zip(keys, raw_values, strict=True)}
    return fields, text[match.end() :], match[0].count("\n") + 1


def normalize_field_name(name: str) -> str:
    """Convert `name` to snake case: `Fixed in` and `fixed-in` both become `fixed_in`."""
    return re.sub(r"[ -]+", "_", name.strip().lower())


def _parse_field_value(key: str, raw_value: str) -> Any:
    """Parse `raw_value` of the field `key` as YAML, or return it as a string if it is invalid."""
    if key == "title" and not raw_value.lstrip().startswith(("'", '"', "|", ">")):
        # Titles often contain error messages, whose colons, brackets and `#` are YAML syntax.
        return " ".join(word for line in raw_value.split("\n") if line[:1] != "#" for word in line.split())
    try:
        return yaml.load(f"value: {raw_value}", _StringLoader)["value"]
    except yaml.YAMLError, RecursionError:
        return raw_value.strip()


def parse_sections(body: str) -> list[Section]:
    """Return the sections of `body` in order, ignoring headings inside fences, block quotes and lists."""
    body = normalize_newlines(body)
    lines = body.split("\n")
    tokens = _PARSER.parse(body)
    headings = [_Heading(level=0, text="", start_index=0, end_index=0)]
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            level = int(token.tag.removeprefix("h"))
            heading_text = " ".join(tokens[index + 1].content.split())
            start_index, end_index = token.map
            headings.append(_Heading(level, heading_text, start_index, end_index))
    section_ends = [heading.start_index for heading in headings[1:]] + [len(lines)]
    preamble, *headed_sections = (
        Section(
            heading.level, heading.text, heading.start_index + 1, _join_lines(lines[heading.end_index : end])
        )
        for heading, end in zip(headings, section_ends, strict=True)
    )
    return [preamble, *headed_sections] if preamble.text else headed_sections


def parse_blocks(text: str) -> list[Block]:
    """Return the top-level blocks of `text` in order. Each list item is a block, with its nested content."""
    text = normalize_newlines(text)
    lines = text.split("\n")
    tokens = _PARSER.parse(text)
    top_level_blocks = []
    for index, token in enumerate(tokens):
        kind = _BLOCK_KIND_BY_TOKEN_TYPE.get(token.type)
        expected_level = 1 if kind == "item" else 0
        if kind and token.map and token.level == expected_level:
            start_index, end_index = token.map
            span = _join_lines(lines[start_index:end_index])
            content = tokens[index + 1].content if kind == "heading" else _extract_content(kind, span, token)
            language = token.info.strip() if kind == "code" else ""
            top_level_blocks.append(Block(kind, span, start_index + 1, content, language))
    return top_level_blocks


def extract_code_blocks(text: str) -> list[str]:
    """Return the content of each fenced or indented code block in `text`, at any nesting depth."""
    return [
        token.content.strip("\n")
        for token in _PARSER.parse(text)
        if _BLOCK_KIND_BY_TOKEN_TYPE.get(token.type) == "code"
    ]


def wrap_in_fence(code: str, language: str = "") -> str:
    """Wrap `code` in a fenced block tagged with `language`.

    The fence is longer than any run of backticks in `code`, so `code` cannot close it.
    """
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(_MIN_FENCE_CHARS, longest_run + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def classify_heading(heading: str) -> HeadingRole | None:
    """Return the role of the section under `heading`, such as "cause" for `**Root cause:**`, or None."""
    heading = _NUMBERED_REMEDY_PATTERN.sub(r"\1", heading)
    plain_text = re.sub(r"[^\w'().]+|_", " ", heading.lower().replace("’", "'"))
    match = _ROLE_HEADING_PATTERN.fullmatch(" ".join(plain_text.split()).strip(". "))
    return next(role for role in _HEADING_REGEX_BY_ROLE if match[role]) if match else None


def _extract_content(kind: BlockKind, span: str, token: Token) -> str:
    """Return the `span` of a block without the fences or list marker that its `kind` has."""
    if kind == "code":
        return token.content.removesuffix("\n")
    return _LIST_MARKER_PATTERN.sub("", span, count=1) if kind == "item" else span


def _join_lines(lines: list[str]) -> str:
    """Join `lines`, dropping leading empty lines and trailing whitespace."""
    return "\n".join(lines).strip("\n").rstrip()
