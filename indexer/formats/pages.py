"""Converts a page's sections to entries, and generates their anchors, for every document format."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from urllib.parse import quote

from indexer.formats.document import AnchorStyle, Document
from kb.entries import Entry
from kb.manuals.parser import parse_manual_page
from kb.manuals.section_tree import ManualPage, SectionNode, build_section_tree


def _to_lowercase_ascii(title: str) -> str:
    return unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()


def _build_github_slug(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _build_mkdocs_slug(title: str) -> str:
    words = re.sub(r"[^\w\s-]", "", _to_lowercase_ascii(title)).strip()
    return re.sub(r"[-\s]+", "-", words)


def _build_sphinx_slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", _to_lowercase_ascii(title)).lstrip("-0123456789").rstrip("-")


_SLUG_BUILDERS: dict[AnchorStyle, Callable[[str], str]] = {
    "github": _build_github_slug,
    "mkdocs": _build_mkdocs_slug,
    "sphinx": _build_sphinx_slug,
}


def assign_anchors(page_sections: list[SectionNode], anchor_style: AnchorStyle) -> list[SectionNode]:
    """Give each of `page_sections` with no anchor the one that `anchor_style` generates, and return them."""
    slug_counts: Counter[str] = Counter()
    numbered_id_count = 0
    for section in page_sections:
        if not section.level or section.anchor:
            continue
        slug = _SLUG_BUILDERS[anchor_style](section.title)
        duplicate_count = slug_counts[slug]
        slug_counts[slug] += 1
        if anchor_style == "sphinx" and (duplicate_count or not slug):
            numbered_id_count += 1
            slug = f"id{numbered_id_count}"
        elif duplicate_count:
            separator = "_" if anchor_style == "mkdocs" else "-"
            slug += f"{separator}{duplicate_count}"
        section.anchor = quote(slug)
    return page_sections


def build_page_entries(
    document: Document, page_sections: list[SectionNode], title: str = "", url: str = ""
) -> list[Entry]:
    """Return the entries for `page_sections` of `document`. `title` and `url` are what the page declares."""
    root = build_section_tree(page_sections, title, document.default_title)
    return parse_manual_page(ManualPage(document.name, url or document.url, root, document.repository))
