"""Splits a Markdown post into regions: prose, code blocks, quoted replies and hidden text."""

import re
from collections.abc import Iterator
from typing import Literal

# "unclosed" is a code block without a closing fence. A step cannot quote it with balanced fences.
RegionKind = Literal["prose", "code", "unclosed", "quote", "hidden"]

# Every alternative starts with a literal, which lets the regex engine skip ahead. A line start is therefore
# matched as "\n", and the text must be prefixed with a newline.
_REGION_START = re.compile(
    r"```+|<!--|~~(?<!~~~)[^~\s][^~\n]{0,1000}~~(?!~)"
    r"|\n(?:~~~+(?=\w{0,20}\r?\n)| {0,3}>(?!>> |=)[^\n]*(?:\n {0,3}>[^\n]*)*"
    r"|On [^\n]{10,200}\s?wrote:\s*(?=\n))"
)


def split_regions(text: str) -> Iterator[tuple[RegionKind, int, int]]:
    """Yield the kind, start offset and end offset of consecutive regions that cover all of `text`."""
    # Offsets in `padded_text` are greater by 1 than offsets in `text`.
    padded_text = "\n" + text
    previous_end = 0
    search_offset = 0
    while start_match := _REGION_START.search(padded_text, search_offset):
        kind, search_offset = _scan_region(padded_text, start_match)
        if kind == "prose":
            continue
        # A leading newline in the match belongs to the previous region.
        start = start_match.start() if start_match[0][0] == "\n" else start_match.start() - 1
        start = max(previous_end, start)
        if start > previous_end:
            yield "prose", previous_end, start
        previous_end = search_offset - 1
        yield kind, start, previous_end
    if previous_end < len(text):
        yield "prose", previous_end, len(text)


def _scan_region(text: str, start_match: re.Match[str]) -> tuple[RegionKind, int]:
    """Return the kind and the end offset of the region of `text` that begins at `start_match`."""
    delimiter = start_match[0].lstrip()
    if delimiter.startswith((">", "On ")):
        return "quote", start_match.end()
    if delimiter == "<!--":
        end = text.find("-->", start_match.end())
        return "hidden", len(text) if end < 0 else end + len("-->")
    if not delimiter.startswith(("```", "~~~")):
        # The remaining alternative is ~~strikethrough~~.
        return "hidden", start_match.end()
    end = text.find(delimiter, start_match.end())
    if end < 0:
        return "unclosed", len(text)
    is_inline = text.find("\n", start_match.end(), end) < 0
    return "prose" if is_inline else "code", end + len(delimiter)
