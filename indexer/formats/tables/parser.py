"""Parses delimited text with any common delimiter, tolerating title rows, blank rows and malformed rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from indexer.models.source_events import SkippedItem
from kb.text.markdown import normalize_newlines

_DELIMITERS = ",;\t|"
# The header must be among this many non-empty rows at the start of the file.
_MAX_HEADER_SEARCH_ROWS = 30
_MAX_COLUMN_NAME_CHARS = 100
# One cell may contain a whole log. The caller has already limited the file's size.
csv.field_size_limit(2**31 - 1)

# The indexes of the columns with each normalized name. Jira repeats names, so one name may have several.
ColumnIndexes = dict[str, list[int]]
# The number of a row's first line, and its cells. The cells are None if the row has an unbalanced quote.
_RawRow = tuple[int, list[str] | None]


@dataclass(frozen=True, slots=True)
class TableRow:
    """A row whose cells are accessed by column name. `location` is its `file:line`."""

    location: str
    columns: ColumnIndexes
    cells: list[str]

    def get_cells(self, *column_names: str) -> list[str]:
        """Return the non-empty cells in the columns with `column_names`, in that order."""
        cell_count = len(self.cells)
        # At most `cell_count` of a name's indexes can be in range, so the slice bounds the work per row.
        indexes = (index for name in column_names for index in self.columns.get(name, [])[:cell_count])
        return [self.cells[index] for index in indexes if index < cell_count and self.cells[index]]

    def get_first_cell(self, *column_names: str) -> str:
        """Return the first non-empty cell in the columns with `column_names`, or ""."""
        cells = self.get_cells(*column_names)
        return cells[0] if cells else ""


class _HeaderCandidate(NamedTuple):
    line_number: int
    cells: list[str]
    remaining_rows: Iterator[_RawRow]


def parse_table(
    file_name: str, text: str, is_header: Callable[[ColumnIndexes], bool]
) -> list[TableRow | SkippedItem] | None:
    """Return the rows of `text` below the first row that `is_header` accepts, or None if it accepts none.

    The delimiter is the one that gives the earliest header. A malformed row is returned as a Skipped.
    """
    lines = io.StringIO(normalize_newlines(text)).readlines()
    candidates = []
    for delimiter in _DELIMITERS:
        raw_rows = _split_rows(lines, delimiter)
        for line_number, cells in islice(raw_rows, _MAX_HEADER_SEARCH_ROWS):
            if cells and is_header(_index_columns(cells)):
                candidates.append(_HeaderCandidate(line_number, cells, raw_rows))
                break
    if not candidates:
        return None
    header = min(candidates, key=lambda candidate: candidate.line_number)
    return list(_build_rows(file_name, header.cells, header.remaining_rows, is_header))


def _build_rows(
    file_name: str,
    header_cells: list[str],
    raw_rows: Iterator[_RawRow],
    is_header: Callable[[ColumnIndexes], bool],
) -> Iterator[TableRow | SkippedItem]:
    """Yield each of `raw_rows` as a TableRow under `header_cells`, or as a Skipped if it is malformed."""
    columns = _index_columns(header_cells)
    column_count = len(header_cells)
    header_names = {cell for cell in header_cells if cell}
    is_after_quote_error = False
    for line_number, cells in raw_rows:
        location = f"{file_name}:{line_number}"
        if cells is None:
            is_after_quote_error = True
            yield SkippedItem(location, 'a quoted cell is not closed; write a quote inside a cell twice ("")')
        elif len(header_names.intersection(cells)) > 1 and is_header(_index_columns(cells)):
            # Concatenated exports repeat the header, each with a different number of Comment columns.
            columns = _index_columns(cells)
            column_count = len(cells)
        elif any(cells[column_count:]):
            reason = "more cells than columns; put quotes around a cell that holds the separator"
            yield SkippedItem(location, reason)
        # After a quote error, lines are ignored as part of the malformed cell until one is a complete row.
        elif not is_after_quote_error or len(cells) == column_count:
            is_after_quote_error = False
            yield TableRow(location, columns, cells)


def _split_rows(lines: list[str], delimiter: str) -> Iterator[_RawRow]:
    """Yield each non-empty row in `lines`, split at `delimiter`, and resume after a malformed row."""
    row_start = 0
    furthest_error_end = 0
    while row_start < len(lines):
        reader_start = row_start
        remaining_lines = (lines[index] for index in range(reader_start, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for raw_cells in reader:
                cells = [cell.rstrip("\0").strip() for cell in raw_cells]
                if any(cells):
                    yield row_start + 1, cells
                row_start = reader_start + reader.line_num
        except csv.Error:
            yield row_start + 1, None
            # An unclosed quote consumes the rows below it, so parsing restarts at the next line. A line is
            # parsed again at most once, which keeps the time linear.
            error_end = reader_start + reader.line_num
            row_start = row_start + 1 if row_start >= furthest_error_end else error_end
            furthest_error_end = max(furthest_error_end, error_end)


def _index_columns(header_cells: list[str]) -> ColumnIndexes:
    """Return the indexes of `header_cells` by normalized name.

    `Fix Version/s`, `ISSUE_KEY` and `Title:` become `fix version s`, `issue key` and `title`.
    """
    columns: ColumnIndexes = {}
    for index, cell in enumerate(header_cells):
        name = " ".join(re.findall(r"[^\W_]+", cell[:_MAX_COLUMN_NAME_CHARS].casefold()))
        columns.setdefault(name, []).append(index)
    return columns
