"""Parses a spreadsheet of known problems, in which each row is a case with a title, problem and solution."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote

from indexer.formats.jira.issues import is_resolution_state
from indexer.formats.normalization import build_title, normalize_keyword
from indexer.formats.tables.dates import TableDateParser
from indexer.formats.tables.parser import ColumnIndexes, TableRow
from indexer.models.source_events import SkippedItem
from kb.case_format.front_matter import CASE_STATUSES
from kb.entries import Citation, Entry, Problem, Quote, Remedy, Resolution, Step
from kb.paste.symptoms import extract_curated_symptom
from kb.text.markdown import classify_heading, extract_code_blocks

# Column names for each role, in order of preference. Any name of a case's heading is also accepted.
_COLUMN_NAMES_BY_ROLE = {
    "title": "title|subject|summary|short description|headline|name|topic|titel|titre|título|titolo",
    "symptom": "description|details|problème|problema|fehler",
    "resolution": "resolution notes|close notes|fix steps|steps|lösung|solución|solução|soluzione|oplossing",
    "url": "url|link|permalink",
    "id": "id|key|number|ticket|ticket id|ticket number|case id|case number|issue id",
    "date": "date|created|created at|created on|date created|opened|updated|last updated",
    "tags": "tags|labels|keywords|category|component|product",
    "status": "status",
}
_ROLES_BY_COLUMN_NAME = {
    name: role for role, names in _COLUMN_NAMES_BY_ROLE.items() for name in names.split("|")
}
_RANKS_BY_COLUMN_NAME = {name: rank for rank, name in enumerate(_ROLES_BY_COLUMN_NAME)}
# Cell values that are treated as empty.
_PLACEHOLDER_VALUES = frozenset(
    {"-", "–", "—", "?", "n/a", "#n/a", "na", "none", "null", "tbd", "todo", "unknown"}
)
_MAX_ANCHOR_CHARS = 80


def is_case_header(columns: ColumnIndexes) -> bool:
    """Return whether `columns` include both a symptom column and a resolution column."""
    return {"symptom", "resolution"} <= _group_columns_by_role(columns).keys()


def has_remedy_cells(rows: list[TableRow]) -> bool:
    """Return whether most resolutions in `rows` are instructions, rather than states as in a Jira export."""
    resolved_rows = [row for row in _key_rows_by_role(rows) if _get_values(row, "resolution")]
    remedy_count = sum(1 for row in resolved_rows if _get_solutions(row))
    return remedy_count > len(resolved_rows) / 2


def parse_case_table(file_name: str, rows: list[TableRow], file_url: str) -> Iterator[Entry | SkippedItem]:
    """Yield a case, or a Skipped, for each of `rows`, then a Skipped if any date could not be parsed.

    Entry keys begin with `file_name`. A row that has no URL is cited as a fragment of `file_url`.
    """
    rows = list(_key_rows_by_role(rows))
    date_parser = TableDateParser(_get_first_value(row, "date") for row in rows)
    anchor_counts: Counter[str] = Counter()
    for row in rows:
        problem_text = _get_first_value(row, "symptom")
        title = build_title(_get_first_value(row, "title"), problem_text)
        if not title or not (problem_text or _get_solutions(row)):
            yield SkippedItem(row.location, "the row has no problem and solution", is_error=False)
            continue
        anchor = _build_anchor(row, title)
        anchor_counts[anchor] += 1
        if anchor_counts[anchor] > 1:
            anchor += f"~{anchor_counts[anchor]}"
        url = _get_first_value(row, "url")
        if not url.lower().startswith(("https://", "http://")):
            url = f"{file_url}#{quote(anchor)}"
        timestamp = date_parser.parse_cell(_get_first_value(row, "date"), row.location)
        date = timestamp.partition("T")[0] if timestamp else None
        yield _build_case(row, f"{file_name}#{anchor}", title, Citation(url, date=date))
    yield from date_parser.report_errors()


def _build_anchor(row: TableRow, title: str) -> str:
    """Return a slug of the id in `row`, or of `title`. A row number would change when the sheet is sorted."""
    identifier = _get_first_value(row, "id").removesuffix(".0") or title
    return "-".join(re.findall(r"\w+", identifier.casefold()))[:_MAX_ANCHOR_CHARS]


def _build_case(row: TableRow, key: str, title: str, citation: Citation) -> Entry:
    """Return the case in `row`, with the URL and date of `citation`."""
    problem_cells = _get_values(row, "symptom")
    cause_cells = _get_values(row, "cause")
    cells_by_heading = {
        "Symptom": problem_cells,
        "Cause": cause_cells,
        "Resolution": _get_solutions(row),
        "Alternative": _get_values(row, "alternative"),
        "Did not work": _get_values(row, "did_not_work"),
    }
    text = "\n\n".join(
        f"## {heading}\n\n{cell}" for heading, cells in cells_by_heading.items() for cell in cells
    )
    problem = Problem(
        symptoms=tuple(symptom for cell in problem_cells for symptom in _extract_symptoms(cell)),
        cause=Quote(cause_cells[0], citation) if cause_cells else None,
        resolution=_build_resolution(row, citation),
    )
    return Entry(
        key=key,
        kind="case",
        title=title,
        url=citation.url,
        text=text,
        date=citation.date,
        tags=_parse_tags(row),
        problems=(problem,),
    )


def _parse_tags(row: TableRow) -> tuple[str, ...]:
    """Return the tags in `row`, which are separated by commas or semicolons."""
    tags = (tag.strip() for cell in _get_values(row, "tags") for tag in re.split("[,;]", cell))
    return tuple(tag for tag in tags if tag)


def _extract_symptoms(cell: str) -> list[str]:
    """Return the program output in `cell` if it is delimited, otherwise the whole cell."""
    if "```" in cell and (fenced_outputs := extract_code_blocks(cell)):
        return [extract_curated_symptom(output) for output in fenced_outputs]
    # A line that ends in a colon, such as "The log says:", introduces program output.
    _, separator, output = cell.partition(":\n")
    if separator:
        return [extract_curated_symptom(output.strip()), cell]
    return [extract_curated_symptom(cell)]


def _build_resolution(row: TableRow, citation: Citation) -> Resolution:
    """Return the resolution in `row`, with each step cited to `citation`.

    Each cell is one step, because a line break in plain text does not mark a step boundary.
    """
    remedy_cells = _get_solutions(row) + _get_values(row, "alternative")
    remedies = tuple(Remedy("proposed", (Step(cell, citation),)) for cell in remedy_cells)
    failed_attempts = tuple(Quote(cell, citation) for cell in _get_values(row, "did_not_work"))
    status_keyword = normalize_keyword(_get_first_value(row, "status"))
    status = next((status for status in CASE_STATUSES if status == status_keyword), None)
    if status == "unresolved" or not remedies:
        return Resolution("unresolved", (), remedies, failed_attempts)
    return Resolution(status or "proposed", remedies[0].steps, remedies[1:], failed_attempts)


def _get_values(row: TableRow, role: str) -> list[str]:
    """Return the cells of `row` that have `role`, excluding placeholders such as "n/a"."""
    return [cell for cell in row.get_cells(role) if cell.lower() not in _PLACEHOLDER_VALUES]


def _get_first_value(row: TableRow, role: str) -> str:
    """Return the first cell of `row` that has `role` and is not a placeholder, or ""."""
    values = _get_values(row, role)
    return values[0] if values else ""


def _get_solutions(row: TableRow) -> list[str]:
    """Return the resolution cells of `row`, excluding states such as "Fixed", which are not instructions."""
    return [cell for cell in _get_values(row, "resolution") if not is_resolution_state(cell)]


def _key_rows_by_role(rows: list[TableRow]) -> Iterator[TableRow]:
    """Yield each of `rows` with its columns keyed by role instead of by name."""
    current_columns: ColumnIndexes | None = None
    columns_by_role: ColumnIndexes = {}
    for row in rows:
        if row.columns is not current_columns:
            current_columns = row.columns
            columns_by_role = _group_columns_by_role(row.columns)
        yield TableRow(row.location, columns_by_role, row.cells)


def _group_columns_by_role(columns: ColumnIndexes) -> ColumnIndexes:
    """Return the indexes in `columns` keyed by role, with each role's preferred column first."""
    columns_by_role: ColumnIndexes = {}
    # "Resolution" sorts last: when a table has another remedy column, this one is often only a state.
    for name in sorted(columns, key=lambda name: (name == "resolution", _RANKS_BY_COLUMN_NAME.get(name, -1))):
        if role := _ROLES_BY_COLUMN_NAME.get(name) or classify_heading(name):
            columns_by_role.setdefault(role, []).extend(columns[name])
    return columns_by_role
