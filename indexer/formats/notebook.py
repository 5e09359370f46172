"""Parses Jupyter notebooks: their Markdown cells, code cells and error outputs."""

import json
from collections.abc import Iterator
from typing import Any

from indexer.formats.document import Document
from indexer.formats.json_objects import get_string
from indexer.formats.markdown import parse_markdown_sections
from indexer.formats.markup import format_code_block, join_blocks
from indexer.formats.pages import assign_anchors, build_page_entries
from kb.entries import Entry
from kb.errors import CasebookError


def parse_notebook(document: Document) -> list[Entry]:
    """Return the entries in `document`. Raise CasebookError if it is not a version 4 notebook."""
    try:
        notebook = json.loads(document.get_text())
    except json.JSONDecodeError as error:
        raise CasebookError(f"{document.name}:{error.lineno}: not valid JSON ({error.msg})") from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise CasebookError("not a version 4 notebook; open it in Jupyter and save it again")
    metadata = notebook.get("metadata") or {}
    language_info = metadata.get("language_info") or {}
    language = language_info.get("name") or "python"
    text = join_blocks(block for cell in notebook["cells"] for block in _convert_cell(cell, language))
    return build_page_entries(document, assign_anchors(parse_markdown_sections(text), document.anchor_style))


def _convert_cell(cell: dict[str, Any], language: str) -> Iterator[str]:
    """Yield the Markdown blocks for `cell`, with its code tagged as `language`."""
    # A cell's source is one string or a list of lines; `join` accepts both.
    source = "".join(cell.get("source") or "")
    if cell.get("cell_type") == "markdown":
        yield source
    elif cell.get("cell_type") == "code":
        yield format_code_block(source, language)
        # Only errors are kept. Other outputs are results and progress bars, which would dominate the text.
        for output in cell.get("outputs") or ():
            if output.get("output_type") == "error":
                error_fields = (get_string(output, "ename"), get_string(output, "evalue"))
                yield format_code_block(": ".join(field for field in error_fields if field))
