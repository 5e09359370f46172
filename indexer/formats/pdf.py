"""Parses PDF files into one entry, with its own citation, for each page."""

import logging
from io import BytesIO

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError, PyPdfError

from indexer.formats.document import Document
from indexer.formats.pages import build_page_entries
from kb.entries import Entry
from kb.errors import CasebookError
from kb.manuals.section_tree import SectionNode

MAX_PAGES = 5_000
# Each page is a subsection of the document's title.
_PAGE_HEADING_LEVEL = 2

# pypdf logs a warning for every defect that it repairs, which would disrupt the progress display.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def parse_pdf(document: Document) -> list[Entry]:
    """Return the entries in the PDF `document`.

    Raise CasebookError if it is encrypted or corrupt, has no text, or has more than MAX_PAGES pages.
    """
    try:
        reader = PdfReader(BytesIO(document.data))
        if len(reader.pages) > MAX_PAGES:
            raise CasebookError(f"more than {MAX_PAGES:,} pages; split it")
        title = str(getattr(reader.metadata, "title", None) or "").strip() or document.default_title
        page_texts = [page.extract_text().strip() for page in reader.pages]
    except FileNotDecryptedError, DependencyError:
        raise CasebookError("is encrypted; save a copy without a password") from None
    except PyPdfError as error:
        raise CasebookError(f"not a readable PDF ({error})") from None
    if not any(page_texts):
        raise CasebookError("has no text, as with a scan; run OCR on it first")
    page_sections = [
        SectionNode(_PAGE_HEADING_LEVEL, f"{title}, page {page_number}", f"page={page_number}", text)
        for page_number, text in enumerate(page_texts, 1)
    ]
    return build_page_entries(document, page_sections, title)
