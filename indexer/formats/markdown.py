"""Parses a Markdown file as either a curated case or a page of a manual."""

import re
from collections.abc import Mapping
from typing import Any

from markdown_it import MarkdownIt

from indexer.formats.document import Document
from indexer.formats.pages import assign_anchors, build_page_entries
from kb.case_format.parser import parse_case
from kb.entries import Entry
from kb.manuals.passages import UPPERCASE_HEADING_PATTERN, classify_label, iter_block_spans
from kb.manuals.section_tree import SectionNode
from kb.text.markdown import parse_sections, split_front_matter

_INLINE_PARSER = MarkdownIt("commonmark", {"html": False})
_EXPLICIT_ANCHOR_PATTERN = re.compile(r"\{:? ?#([\w:.-]+) ?\}$|<a (?:name|id)=\"([\w:.-]+)\" ?/?>(?:</a>)?")
# Blocks that are not content of the published page: comments, MyST labels and navigation directives.
_HIDDEN_BLOCK_PATTERN = re.compile(
    r"<!--(?:(?!-->).)*-->$|\([\w.-]+\)=$|(?:```|:::)+ ?\{(?:toctree|contents)\}", re.DOTALL
)
_SUBHEADING_PATTERN = re.compile(r"^#{2,6} \S", re.MULTILINE)
_MAX_HEADING_CHARS = 500


def parse_markdown(document: Document) -> list[Entry]:
    """Return the entries in the Markdown `document`."""
    return parse_markdown_text(document, document.get_text())


def parse_markdown_text(document: Document, text: str) -> list[Entry]:
    """Return the entries in `text`, the decoded content of `document`: one case, or a page's entries."""
    front_matter, body, _ = split_front_matter(text)
    if _is_plain_text_note(body):
        page_sections = [SectionNode(0, "", "", body.strip("\n"))]
    elif case := parse_case(text, document.name, document.url):
        return [case]
    else:
        page_sections = assign_anchors(parse_markdown_sections(body), document.anchor_style)
    title = _get_string_field(front_matter, "title")
    url = _get_string_field(front_matter, "url")
    # Static site generators use `url` for a site-relative path, which cannot be cited.
    return build_page_entries(document, page_sections, title, url if "://" in url else "")


def parse_markdown_sections(body: str) -> list[SectionNode]:
    """Return the sections of `body` in order. A section has an anchor only if its heading declares one."""
    page_sections = []
    for section in parse_sections(body):
        heading = section.heading[:_MAX_HEADING_CHARS]
        anchor_match = _EXPLICIT_ANCHOR_PATTERN.search(heading)
        anchor = (anchor_match[1] or anchor_match[2]) if anchor_match else ""
        title = _strip_inline_markup(_EXPLICIT_ANCHOR_PATTERN.sub("", heading))
        page_sections.append(SectionNode(section.level, title, anchor, _strip_hidden_blocks(section.text)))
    return page_sections


def _get_string_field(front_matter: Mapping[str, Any], key: str) -> str:
    value = front_matter.get(key)
    return value.strip() if isinstance(value, str) else ""


def _is_plain_text_note(body: str) -> bool:
    """Return whether `body` is plain text with uppercase headings, rather than Markdown.

    In such a note, a `#` line is a shell prompt or a comment, and a line of dashes is a separator.
    """
    first_heading = UPPERCASE_HEADING_PATTERN.search(body)
    if not first_heading:
        return False
    # Include the line after the heading, which may be its Markdown underline.
    newline_offset = body.find("\n", first_heading.end() + 1)
    prefix = body if newline_offset == -1 else body[: newline_offset + 1]
    if any(section.level for section in parse_sections(prefix)):
        return False
    has_role_label = any(
        classify_label(heading.strip(": ")) for heading in UPPERCASE_HEADING_PATTERN.findall(body)
    )
    return has_role_label or not _SUBHEADING_PATTERN.search(body)


def _strip_inline_markup(heading: str) -> str:
    """Return the plain text of `heading`, without images."""
    tokens = _INLINE_PARSER.parseInline(heading)[0].children or []
    return "".join(token.content for token in tokens if token.type != "image").strip()


def _strip_hidden_blocks(text: str) -> str:
    """Return `text` without the blocks that match _HIDDEN_BLOCK_PATTERN."""
    visible_segments = []
    offset = 0
    for start, end, _ in iter_block_spans(text):
        if _HIDDEN_BLOCK_PATTERN.match(text, start, end):
            visible_segments.append(text[offset:start])
            offset = end
    visible_segments.append(text[offset:])
    return "".join(visible_segments).strip("\n")
