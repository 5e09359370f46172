"""Convert each row of an error table into a section, so that each error is indexed separately."""

import re

from kb.manuals.passages import classify_label, iter_block_spans, split_passages
from kb.manuals.section_tree import SectionNode

_ERROR_COLUMN_PATTERN = re.compile(
    r"error|exception|symptom|problem|issue|message|\bcode\b|status", re.IGNORECASE
)
_CELL_SEPARATOR_PATTERN = re.compile(r"(?<!\\)\|")
_MARKDOWN_LINK_PATTERN = re.compile(r"\[[^\[\]]+\]\([^()]*\)")
_MAX_TITLE_CHARS = 200
_MIN_COLUMNS = 2


def expand_error_tables(node: SectionNode) -> None:
    """Remove the error tables from the text of `node`, and prepend their rows to its children."""
    if "|" not in node.text:
        return
    kept_parts = []
    row_nodes = []
    offset = 0
    for start, end, form in iter_block_spans(node.text):
        if form != "table":
            continue
        if table_nodes := _parse_error_table(node.text[start:end], node):
            kept_parts.append(node.text[offset:start])
            row_nodes += table_nodes
            offset = end
    node.text = "".join([*kept_parts, node.text[offset:]]).strip("\n")
    node.children[:0] = row_nodes


def _parse_error_table(table: str, parent: SectionNode) -> list[SectionNode]:
    """Return a child node of `parent` for each row of `table`, or none if it is not an error table."""
    header_row, *other_rows = (_split_cells(line) for line in table.split("\n"))
    column_names = [name.strip("*_ ") for name in header_row]
    # The row after the header is Markdown's delimiter row.
    rows = [row for row in other_rows[1:] if row[0]]
    if not _is_error_table_header(column_names):
        return []
    # A table whose rows each link to another page is only an index of those pages.
    if all(_MARKDOWN_LINK_PATTERN.fullmatch(row[0]) for row in rows):
        return []
    return [
        SectionNode(parent.level + 1, _build_title(row[0]), parent.anchor, _format_row(column_names, row))
        for row in rows
    ]


def _is_error_table_header(column_names: list[str]) -> bool:
    """Return whether the first of `column_names` identifies an error and the others describe it."""
    if len(column_names) < _MIN_COLUMNS:
        return False
    first_name, *other_names = column_names
    if "error" in first_name.lower():
        return True
    has_cause_or_remedy = any(classify_label(name) in ("cause", "remedy") for name in other_names)
    return has_cause_or_remedy and bool(_ERROR_COLUMN_PATTERN.search(first_name))


def _split_cells(line: str) -> list[str]:
    """Split the table row `line` into cells, decoding `<br>` tags and escaped pipes."""
    cells = _CELL_SEPARATOR_PATTERN.split(line.strip().removeprefix("|").removesuffix("|"))
    return [re.sub(r"<br ?/?>", "\n", cell.strip()).replace("\\|", "|") for cell in cells]


def _build_title(cell: str) -> str:
    """Return `cell` as one line without code or bold markup, truncated to _MAX_TITLE_CHARS."""
    return " ".join(re.sub(r"`|\*\*", "", cell).split())[:_MAX_TITLE_CHARS]


def _format_row(column_names: list[str], row: list[str]) -> str:
    """Format each non-empty cell of `row` as a Markdown paragraph, labelled from `column_names`."""
    paragraphs = []
    for label, cell in zip(column_names, row, strict=False):
        if not cell:
            continue
        # A list or code block cannot start on the same line as its label.
        separator = "\n\n" if re.match(r"```|[-*] |\d+\. ", cell) else " "
        # In a `Cause and resolution` column, the text before a cell's inline remedy label is the cause.
        is_remedy_column = classify_label(label) == "remedy"
        if is_remedy_column and any(passage.role == "remedy" for passage in split_passages(cell)):
            label = re.split(" and | ?[&/]", label)[0]
        paragraphs.append(f"**{label}:**{separator}{cell}")
    return "\n\n".join(paragraphs)
