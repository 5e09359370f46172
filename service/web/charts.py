"""Lays out a stacked column chart in percentages, so that it fits any width without scaling its text."""

from collections.abc import Sequence
from dataclasses import dataclass

# The width of a column as a fraction of its slot. The remainder is the gap between columns.
_COLUMN_WIDTH_RATIO = 0.72


@dataclass(frozen=True, slots=True)
class ColumnSegment:
    """The rectangle of one series in a column."""

    series_index: int
    top: float
    height: float


@dataclass(frozen=True, slots=True)
class Column:
    """The horizontal position of a column, and its non-empty segments from the bottom up."""

    left: float
    width: float
    segments: tuple[ColumnSegment, ...]


@dataclass(frozen=True, slots=True)
class Chart:
    """The columns of a chart, and the value at the top of its y-axis."""

    axis_max: int
    columns: tuple[Column, ...]


def build_stacked_chart(rows: Sequence[Sequence[int]]) -> Chart:
    """Return a chart with one column for each of `rows`. The first value of a row is at the bottom."""
    axis_max = _compute_axis_max(max(map(sum, rows), default=0))
    slot_width = 100 / max(len(rows), 1)
    column_width = round(slot_width * _COLUMN_WIDTH_RATIO, 3)
    columns = []
    for column_index, counts in enumerate(rows):
        segments = []
        top = 100.0
        for series_index, count in enumerate(counts):
            if count:
                height = 100 * count / axis_max
                top -= height
                segments.append(ColumnSegment(series_index, round(top, 2), round(height, 2)))
        left = slot_width * (column_index + (1 - _COLUMN_WIDTH_RATIO) / 2)
        columns.append(Column(round(left, 3), column_width, tuple(segments)))
    return Chart(axis_max, tuple(columns))


def _compute_axis_max(max_total: int) -> int:
    """Round `max_total` up to an even multiple of a power of ten, so that the axis midpoint is an integer."""
    magnitude: int = 10 ** (len(str(max_total)) - 1)
    return next(factor * magnitude for factor in (2, 4, 6, 8, 10) if factor * magnitude >= max_total)
