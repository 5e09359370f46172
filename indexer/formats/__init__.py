"""Detects a document's format from its file name. A new format is one module and one line in `_FORMATS`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from pkgutil import resolve_name

from indexer.formats.document import Document
from indexer.models.source_events import SkippedItem
from kb.entries import Entry


@dataclass(frozen=True, slots=True)
class Format:
    """A document format: its file suffixes, its parser and its size limit."""

    suffixes: tuple[str, ...]
    # `module:function` of a function from a Document to its entries. The module is imported on first use,
    # because parser libraries such as docutils and pypdf are slow to import.
    parser_name: str
    max_bytes: int = 5_000_000
    # Whether a document in this format can include other files.
    supports_includes: bool = False

    def parse_document(self, document: Document) -> Iterator[Entry | SkippedItem]:
        """Yield the entries in `document`, or one Skipped if it has none."""
        if not document.data.strip():
            yield SkippedItem(document.name, "the file is empty", is_error=False)
            return
        parser = resolve_name(f"{__name__}.{self.parser_name}")
        if entries := parser(document):
            yield from entries
        else:
            yield SkippedItem(document.name, "holds no text beyond headings and links", is_error=False)


_TEXT_FORMAT = Format((".txt", ".text"), "text:parse_text", supports_includes=True)
_FORMATS = (
    Format((".md", ".markdown", ".mdx"), "markdown:parse_markdown"),
    Format((".rst", ".rest"), "rst:parse_rst", supports_includes=True),
    Format((".html", ".htm", ".xhtml"), "html:parse_html", max_bytes=20_000_000),
    # Embedded images make notebooks and PDF files large.
    Format((".ipynb",), "notebook:parse_notebook", max_bytes=100_000_000),
    Format((".pdf",), "pdf:parse_pdf", max_bytes=100_000_000),
    _TEXT_FORMAT,
)
_FORMATS_BY_SUFFIX = {suffix: file_format for file_format in _FORMATS for suffix in file_format.suffixes}
# Text documents that by convention have no extension.
_EXTENSIONLESS_NAMES = frozenset(
    {"readme", "changelog", "changes", "news", "history", "faq", "troubleshooting"}
)
# Files that end in .txt but contain configuration or a licence, not documentation.
_NON_DOCUMENT_NAME_PATTERN = re.compile(
    r"(cmakelists|robots|licen[cs]e|copying|(requirements|constraints)[\w.-]*)\.txt"
)


def strip_gzip_suffix(file_name: str) -> str:
    """Return `file_name` without a trailing `.gz`, in either letter case."""
    return file_name[: -len(".gz")] if file_name.lower().endswith(".gz") else file_name


def detect_format(file_name: str) -> Format | None:
    """Return the format of the document named `file_name`, or None if it is not a supported document.

    Exports are not documents: see `indexer.formats.exports`.
    """
    path = PurePosixPath(strip_gzip_suffix(file_name).lower())
    if _NON_DOCUMENT_NAME_PATTERN.fullmatch(path.name):
        return None
    if path.name in _EXTENSIONLESS_NAMES:
        return _TEXT_FORMAT
    return _FORMATS_BY_SUFFIX.get(path.suffix)
