"""Split the text of a manual into passages, and classify each as symptom, cause, remedy or supplementary.

This module scans lines instead of using the Markdown parser. Support notes and PDF pages are plain text in
which indentation is not significant, and the code also runs at query time, where latency matters.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from kb.text.markdown import classify_heading

PassageRole = Literal["symptom", "cause", "remedy", "supplementary"]
PassageForm = Literal["prose", "item", "code", "table"]

# Labels that manuals use in addition to the headings of the case format.
_LABEL_REGEX_BY_ROLE: dict[PassageRole, str] = {
    "symptom": r"messages?|message text|error (?:description|details)|(?:example|sample) (?:error|message)s?"
    r"|(?:example|sample) error (?:message|output)s?",
    "cause": r"(?:common|potential|typical) (?:causes?|reasons?)|causes? of (?:the|this) \w+"
    r"|why (?:the|this) (?:\w+ )?(?:happens|occurs)",
    "remedy": r"(?:user|operator|administrator|programmer) (?:response|action)|action|recommendations?"
    r"|(?:local|problem) (?:fix|solution)|(?:how )?to (?:fix|resolve|solve|debug)(?: it| th\w+(?: \w+)?)?"
    r"|(?:troubleshooting|recommended) steps|things to try|resolving th\w+ \w+",
    "supplementary": r"see also|related(?: \w+)?|(?:cross[ -])?references?(?: information)?|further reading"
    r"|(?:for )?more information|disclaimer"
    r"|(?:change|revision) history|known limitations|feedback|applies to",
}
_ROLE_LABEL_PATTERN = re.compile(
    "|".join(f"(?P<{role}>{regex})" for role, regex in _LABEL_REGEX_BY_ROLE.items())
)
_PASSAGE_ROLE_BY_HEADING_ROLE: dict[str | None, PassageRole] = {
    "symptom": "symptom",
    "cause": "cause",
    "resolution": "remedy",
    "alternative": "remedy",
    "did_not_work": "supplementary",
}
_MAX_LABEL_CHARS = 48
_MAX_CACHED_LABELS = 4096
# Headings have depths 1 to 6. Inline labels nest below them, and captions (bold lines with no role) below
# inline labels.
_INLINE_LABEL_DEPTH = 7
_CAPTION_DEPTH = 8

_OPENING_FENCE_PATTERN = re.compile(r" *(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})")
# Requires two `#`, because inside a section a single one starts a shell prompt or a comment.
_HEADING_PATTERN = re.compile(r"(#{2,6}) +(\S.*)")
# Plain text marks a heading with upper case: `RESOLVING THE PROBLEM`.
UPPERCASE_HEADING_PATTERN = re.compile(r"^(?=[A-Z]{3})[A-Z][A-Z ()/&-]{3,46}[A-Z)]:? *$", re.MULTILINE)
# `**Solution:** Run…`, `- **Fix**: …`, `Workaround: …`, or the label alone on its line.
_INLINE_LABEL_PATTERN = re.compile(
    r" {0,3}(?:[-*>] +)?(?P<emphasis>\*\*|__|\*|)(?P<label>[A-Za-z][\w &/()'-]{1,46}?) ?"
    r"(?:[:.](?P=emphasis)(?<=[:*_])|(?P=emphasis):|(?P=emphasis)\s*$)(?:\s+|$)"
)
_CAPTION_PATTERN = re.compile(r"\*\*(?!(?i:note|warning|important|tip|caution)\W*$)([^*]+)\*\*:?")
_LIST_MARKER_PATTERN = re.compile(r" ?(?:[-*+•]|\d{1,3}[.)])(?:\s+|$)")
_WORD_CHAR_PATTERN = re.compile(r"\w")


@dataclass(frozen=True, slots=True)
class Passage:
    """The span `start:end` of a text. `label` is the nearest heading, inline label or caption above it."""

    start: int
    end: int
    form: PassageForm
    role: PassageRole | None
    label: str
    # The offset of `label` in the text, which distinguishes repeated labels.
    label_offset: int
    # Whether `label` is a heading, rather than a bold caption or an inline label.
    is_under_heading: bool


class _Label(NamedTuple):
    """A heading, inline label or caption at the start of a line."""

    name: str
    depth: int
    # The number of characters at the start of the line that are excluded from the passage.
    prefix_length: int


@lru_cache(maxsize=_MAX_CACHED_LABELS)
def classify_label(label: str) -> PassageRole | None:
    """Return the role of the text under `label`, or None.

    A compound label such as `Cause & Resolution` has the role of its last part.
    """
    if len(label) > _MAX_LABEL_CHARS:
        return None
    names = re.split(r" and | ?[&/] ?", label.lower().replace("(s)", "s"))
    roles = [_classify_simple_label(name) for name in names]
    return roles[-1] if all(roles) else None


def _classify_simple_label(name: str) -> PassageRole | None:
    """Return the role of `name`, which is one lower-case part of a label."""
    if match := _ROLE_LABEL_PATTERN.fullmatch(name.strip("*_:.? ")):
        return next(role for role in _LABEL_REGEX_BY_ROLE if match[role])
    return _PASSAGE_ROLE_BY_HEADING_ROLE.get(classify_heading(name))


def split_passages(text: str) -> list[Passage]:
    """Return the paragraphs, top-level list items, fenced blocks and tables of `text`, without labels."""
    text_spans = [
        (start, end, form, text[start:end].partition("\n")[0]) for start, end, form in iter_block_spans(text)
    ]
    labels_by_offset = {
        start: label
        for start, _, form, first_line in text_spans
        if form != "code" and (label := _parse_label(first_line))
    }
    last_remedy_offset = max(
        (offset for offset, label in labels_by_offset.items() if classify_label(label.name) == "remedy"),
        default=0,
    )
    passages = []
    role: PassageRole | None = None
    role_depth = 0
    current_label = _Label(name="", depth=0, prefix_length=0)
    label_offset = 0
    has_text_after_label = False
    for start, end, form, first_line in text_spans:
        if start in labels_by_offset:
            current_label = labels_by_offset[start]
            label_offset = start
            new_role = classify_label(current_label.name)
            # A nested label such as `Option 1` inherits the role of `Solution`, unless another `Solution:`
            # follows, in which case it starts the next problem.
            starts_next_problem = (
                role == "remedy" and role_depth == _INLINE_LABEL_DEPTH and start < last_remedy_offset
            )
            is_nested = current_label.depth > role_depth
            if new_role or not is_nested or role in (None, "supplementary") or starts_next_problem:
                role = new_role
                role_depth = current_label.depth
            has_text_after_label = current_label.prefix_length < len(first_line)
            start += current_label.prefix_length if has_text_after_label else len(first_line) + 1
            if current_label.prefix_length:
                form = "prose"
        elif has_text_after_label and role == "symptom" and form == "prose":
            # `**Error message:** …` applies to one paragraph. The following paragraphs explain the message.
            role = None
        if _WORD_CHAR_PATTERN.search(text, start, end):
            is_under_heading = 0 < current_label.depth < _INLINE_LABEL_DEPTH
            passages.append(
                Passage(start, end, form, role, current_label.name, label_offset, is_under_heading)
            )
    return passages


def iter_block_spans(text: str) -> Iterator[tuple[int, int, PassageForm]]:
    """Yield the start offset, end offset and form of each block of `text`.

    A list item includes the lines that are indented under it.
    """
    start = 0
    end = 0
    next_line_start = 0
    form: PassageForm | None = None
    open_fence = ""
    is_block_closed = False
    for line in text.split("\n"):
        line_start = next_line_start
        next_line_start += len(line) + 1
        content = line.strip()
        if not content:
            if not open_fence:
                is_block_closed = True
            continue
        if open_fence:
            if content.startswith(open_fence) and not content.strip(open_fence[0]):
                open_fence = ""
                is_block_closed = True
        else:
            fence_match = _OPENING_FENCE_PATTERN.match(line)
            open_fence = fence_match[1] if fence_match else ""
            line_form = _classify_line_form(line, bool(fence_match))
            is_nested = form == "item" and line.startswith(("  ", "\t"))
            label = None if is_nested or fence_match else _parse_label(line)
            can_continue = line_form == "table" if form == "table" else line_form == "prose" and not label
            continues_block = is_nested or (can_continue and not is_block_closed)
            if form is None or not continues_block:
                if form:
                    yield start, end, form
                start = line_start
                form = line_form
            is_block_closed = label is not None and label.prefix_length >= len(line)
        end = line_start + len(line.rstrip())
    if form:
        yield start, end, form


def strip_list_marker(text: str) -> str:
    """Return `text` without its leading bullet or number, and without surrounding whitespace."""
    marker = _LIST_MARKER_PATTERN.match(text)
    return (text[marker.end() :] if marker else text).strip()


def _classify_line_form(line: str, opens_fence: bool) -> PassageForm:
    """Return the form of a block that starts with `line`."""
    if _LIST_MARKER_PATTERN.match(line):
        return "item"
    if opens_fence:
        return "code"
    return "table" if line.startswith("|") else "prose"


def _parse_label(line: str) -> _Label | None:
    """Return the heading, inline label or caption at the start of `line`, or None."""
    if heading_match := _HEADING_PATTERN.match(line):
        hashes, name = heading_match.groups()
        return _Label(name, len(hashes), len(line))
    if UPPERCASE_HEADING_PATTERN.match(line):
        return _Label(line.strip(": "), 1, len(line))
    if inline_match := _INLINE_LABEL_PATTERN.match(line):
        name = inline_match["label"]
        has_emphasis = bool(inline_match["emphasis"])
        # Require emphasis or a capital, because the last line of a wrapped sentence may be just "solution".
        if classify_label(name) and (has_emphasis or name[0].isupper()):
            # The label stays in the passage if it starts a message (`Error: disk full`) or a sentence
            # (`To fix it: …`).
            fills_line = inline_match.end() == len(line)
            starts_message = name.lower() == "error" and not (fills_line or has_emphasis)
            starts_sentence = name.lower().startswith("to ")
            prefix_length = 0 if starts_message or starts_sentence else inline_match.end()
            return _Label(name, _INLINE_LABEL_DEPTH, prefix_length)
    caption_match = _CAPTION_PATTERN.fullmatch(line.rstrip())
    return _Label(caption_match[1], _CAPTION_DEPTH, len(line)) if caption_match else None
