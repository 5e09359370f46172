"""Parses a text file, whose content may be a copied thread, reStructuredText, Markdown or a plain note."""

import re

from indexer.formats.copied_thread import parse_copied_thread
from indexer.formats.document import Document
from indexer.formats.markdown import parse_markdown_text
from indexer.formats.pages import build_page_entries
from kb.entries import Entry
from kb.manuals.release_notes import is_changelog
from kb.manuals.section_tree import SectionNode

_RST_SYNTAX_PATTERN = re.compile(r"^ *\.\. (?:[\w:-]+::|_[^\n:]+:$)|^\S.*\n(?:~{4,}|\^{4,})$", re.MULTILINE)
_MARKDOWN_SYNTAX_PATTERN = re.compile(r"\A---\n\w+:|^#{2,6} \S|^```|^\S.*\n(?:={4,}|-{4,})$", re.MULTILINE)
_VERSION_HEADING_PATTERN = re.compile(r"^((?:[A-Za-z][\w-]* ){0,3}[\[(]?v?\d+\.\d.{0,60})$", re.MULTILINE)
_BLANK_LINE_PATTERN = re.compile(r"[ \t]*\n")
_MAX_TITLE_CHARS = 120


def parse_text(document: Document) -> list[Entry]:
    """Return the entries in `document`, using the parser that its content indicates."""
    text = document.get_text()
    if thread := parse_copied_thread(text, document.name, document.url):
        return [thread]
    if _RST_SYNTAX_PATTERN.search(text):
        # Imported here because docutils is slow to import, and most text files do not need it.
        from indexer.formats.rst import parse_rst

        return parse_rst(document)
    if _MARKDOWN_SYNTAX_PATTERN.search(text):
        return parse_markdown_text(document, text)
    if is_changelog(document.name, ""):
        return build_page_entries(document, _split_at_versions(text))
    return build_page_entries(document, [SectionNode(0, "", "", text.strip("\n"))], _extract_title(text))


def _split_at_versions(text: str) -> list[SectionNode]:
    """Return the preamble of the changelog `text`, followed by one section for each version."""
    preamble, *segments = _VERSION_HEADING_PATTERN.split(text)
    page_sections = [SectionNode(0, "", "", preamble.strip("\n"))]
    for heading, notes in zip(segments[::2], segments[1::2], strict=True):
        page_sections.append(SectionNode(1, heading, "", notes.strip("\n")))
    return page_sections


def _extract_title(text: str) -> str:
    """Return the first line of `text` if it is short and a blank line follows it, otherwise ""."""
    first_line, _, remainder = text.strip().partition("\n")
    if len(first_line) <= _MAX_TITLE_CHARS and _BLANK_LINE_PATTERN.match(remainder):
        return first_line.strip("# ")
    return ""
