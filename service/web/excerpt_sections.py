"""Splits a paste excerpt into expanded sections around its error lines, and collapsed sections elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from service.models.answer import ErrorLine

# The number of lines that are shown before and after each highlighted line.
CONTEXT_LINES = 2
# Later error lines are details, and highlighting all of them would obscure the important ones.
MAX_HIGHLIGHTED_LINES = 4


@dataclass(frozen=True, slots=True)
class ExcerptLine:
    """One line of an excerpt. Only a highlighted line has `number`, its line number in the original paste."""

    text: str
    number: int | None = None


@dataclass(frozen=True, slots=True)
class ExcerptSection:
    """Consecutive lines that are expanded or collapsed together."""

    is_collapsed: bool
    lines: tuple[ExcerptLine, ...]


def split_excerpt(excerpt: str | None, error_lines: Sequence[ErrorLine]) -> list[ExcerptSection]:
    """Split `excerpt`, the stored part of a paste, into sections that are expanded near `error_lines`."""
    lines = _highlight_error_lines(excerpt, error_lines)
    visible_indexes = {
        index + offset
        for index, line in enumerate(lines)
        if line.number
        for offset in range(-CONTEXT_LINES, CONTEXT_LINES + 1)
    }
    sections = []
    for is_visible, indexes in groupby(range(len(lines)), key=lambda index: index in visible_indexes):
        section_lines = tuple(lines[index] for index in indexes)
        # Collapsing a single line would save no space.
        sections.append(ExcerptSection(not is_visible and len(section_lines) > 1, section_lines))
    return sections


def _highlight_error_lines(excerpt: str | None, error_lines: Sequence[ErrorLine]) -> list[ExcerptLine]:
    """Return the lines of `excerpt`, numbering the shortest one that contains each of `error_lines`.

    An error line that is missing from `excerpt` is appended.
    """
    lines = [ExcerptLine(text) for text in excerpt.split("\n")] if excerpt else []
    for error_line in sorted(error_lines[:MAX_HIGHLIGHTED_LINES], key=lambda error_line: error_line.number):
        matching_indexes = (
            index for index, line in enumerate(lines) if line.number is None and error_line.text in line.text
        )
        best_index = min(matching_indexes, key=lambda index: len(lines[index].text), default=None)
        if best_index is None:
            lines.append(ExcerptLine(error_line.text, error_line.number))
        else:
            lines[best_index] = ExcerptLine(lines[best_index].text, error_line.number)
    return lines
