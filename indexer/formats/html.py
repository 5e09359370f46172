"""Parses HTML pages: removes their navigation and converts their content to Markdown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from urllib.parse import quote, urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from indexer.formats.document import Document
from indexer.formats.markup import (
    format_code_block,
    format_code_span,
    format_link,
    format_list,
    format_table,
    join_blocks,
)
from indexer.formats.pages import build_page_entries
from kb.entries import Entry
from kb.errors import CasebookError
from kb.manuals.section_tree import SectionNode

# In order of preference.
_CONTENT_SELECTORS = ("[role=main]", "main", "#main-content", "body")
# Navigation, controls and other elements that are not content.
_NAVIGATION_SELECTORS = (
    "script, style, template, noscript, svg, iframe, button, select, nav, footer, body > header:has(nav), "
    "body > aside, [hidden], [aria-hidden=true], [role=navigation], [role=banner], [role=contentinfo], "
    "[role=search], .sidebar, .sphinxsidebar, .navbar, .breadcrumb, .breadcrumbs, .toc, .toctree-wrapper, "
    ".headerlink, .hash-link, .linenos, #footer, #sidebar"
)
_HEADING_LEVELS_BY_TAG = {f"h{level}": level for level in range(1, 7)}
_INLINE_TAGS = frozenset({
    "-text", "a", "abbr", "b", "br", "cite", "code", "del", "em", "font", "i", "img", "ins", "kbd", "label",
    "mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
})  # fmt: skip
_NESTABLE_TAG_PATTERN = re.compile(
    r"<(/?)(?:div|span|section|ul|ol|table|blockquote|b|i|font)\b", re.IGNORECASE
)
_LANGUAGE_CLASS_PATTERN = re.compile(r"\b(?:language|lang|highlight)-([\w+]+)")
# Parse time is quadratic in the nesting depth, so the depth is estimated before parsing.
_MAX_NESTING_DEPTH = 2_000
# A table with fewer cells is treated as page layout.
_MIN_DATA_TABLE_CELLS = 3


def parse_html(document: Document) -> list[Entry]:
    """Return the entries in the HTML `document`. Raise CasebookError if it exceeds _MAX_NESTING_DEPTH."""
    text = document.get_text()
    if _estimate_nesting_depth(text) > _MAX_NESTING_DEPTH:
        raise CasebookError("nested too deeply")
    tree = LexborHTMLParser(text)
    title_node = tree.css_first("title")
    title = _get_single_line_text(title_node) if title_node else ""
    url = _resolve_page_url(tree, document.url)
    _remove_navigation(tree)
    return build_page_entries(document, _extract_sections(tree, url), title, url)


def _estimate_nesting_depth(html: str) -> int:
    """Return the maximum depth of nestable tags in `html`, without parsing it."""
    depth_changes = (-1 if closing_slash else 1 for closing_slash in _NESTABLE_TAG_PATTERN.findall(html))
    return max(accumulate(depth_changes), default=0)


def _resolve_page_url(tree: LexborHTMLParser, document_url: str) -> str:
    """Return the canonical HTTP URL in `tree` if `document_url` is a local file, otherwise `document_url`."""
    canonical_link = tree.css_first("link[rel=canonical]")
    if canonical_link and document_url.startswith("file:"):
        canonical_url = canonical_link.attributes.get("href") or ""
        if canonical_url.startswith(("http://", "https://")):
            return canonical_url
    return document_url


def _remove_navigation(tree: LexborHTMLParser) -> None:
    """Remove the nodes that match _NAVIGATION_SELECTORS from `tree`, unless they contain the main content."""
    nodes_by_id = {node.mem_id: node for node in tree.css(_NAVIGATION_SELECTORS)}
    # Remove descendants first: a node must not be accessed after its parent is destroyed.
    for node in reversed(nodes_by_id.values()):
        if node.tag not in ("html", "body") and not node.css_first("main, [role=main]"):
            node.decompose()


def _find_content_node(tree: LexborHTMLParser) -> LexborNode | None:
    for selector in _CONTENT_SELECTORS:
        if node := tree.css_first(selector):
            return node
    return None


def _extract_sections(tree: LexborHTMLParser, base_url: str) -> list[SectionNode]:
    """Return the sections of the main content of `tree`, with links resolved against `base_url`."""
    page_sections = [SectionNode(0, "", "", "")]
    blocks_by_section: list[list[str]] = [[]]
    if content_node := _find_content_node(tree):
        for block in _convert_blocks(content_node, base_url):
            if isinstance(block, SectionNode):
                page_sections.append(block)
                blocks_by_section.append([])
            else:
                blocks_by_section[-1].append(block)
    for section, blocks in zip(page_sections, blocks_by_section, strict=True):
        section.text = join_blocks(blocks)
    return page_sections


def _convert_blocks(parent: LexborNode, base_url: str) -> Iterator[str | SectionNode]:
    """Yield the children of `parent` as Markdown blocks, and each heading as a SectionNode with no text."""
    inline_fragments: list[str] = []
    for node in parent.iter(include_text=True):
        tag = node.tag or "-comment"
        if tag == "-comment":
            continue
        if tag == "-text" or (tag in _INLINE_TAGS and not node.css_first("pre, p, div, h1, h2, h3, h4")):
            inline_fragments.append(_convert_inline_node(node, base_url))
            continue
        yield _build_paragraph(inline_fragments)
        inline_fragments = []
        if tag in _HEADING_LEVELS_BY_TAG:
            title = _get_single_line_text(node).strip("¶\u200b ")
            yield SectionNode(_HEADING_LEVELS_BY_TAG[tag], title, _find_anchor(node), "")
        elif tag == "pre":
            yield _convert_code_block(node)
        elif tag in ("ul", "ol"):
            items = [convert_html_fragment(item, base_url) for item in node.iter()]
            yield format_list(items, 1 if tag == "ol" else None)
        elif tag == "table" and _is_data_table(node):
            yield format_table(
                [[convert_html_fragment(cell, base_url) for cell in row.iter()] for row in node.css("tr")]
            )
        elif tag in ("dt", "summary"):
            yield f"**{_get_single_line_text(node)}**"
        else:
            yield from _convert_blocks(node, base_url)
    yield _build_paragraph(inline_fragments)


def convert_html_fragment(node: LexborNode, base_url: str) -> str:
    """Return the content of `node` as Markdown, with links resolved against `base_url`.

    Headings become bold text, because a heading in a list item or a table cell does not start a section.
    """
    return join_blocks(
        f"**{block.title}**" if isinstance(block, SectionNode) else block
        for block in _convert_blocks(node, base_url)
    )


def _is_data_table(table: LexborNode) -> bool:
    """Return whether `table` contains tabular data rather than page layout."""
    return not table.css_first("h1, h2, h3, td table") and len(table.css("td, th")) >= _MIN_DATA_TABLE_CELLS


def _get_single_line_text(node: LexborNode) -> str:
    return " ".join(node.text().split())


def _build_paragraph(inline_fragments: list[str]) -> str:
    return "\n".join(line.strip() for line in "".join(inline_fragments).split("\n")).strip()


def _convert_inline_node(node: LexborNode, base_url: str) -> str:
    """Return `node` as inline Markdown, with links resolved against `base_url`."""
    if node.tag == "-text":
        return re.sub(r"\s+", " ", node.text())
    if node.tag == "br":
        return "\n"
    if node.tag in ("code", "kbd", "samp", "tt"):
        return format_code_span(node.text().replace("\xa0", " "))
    text = "".join(_convert_inline_node(child, base_url) for child in node.iter(include_text=True))
    if node.tag in ("b", "strong") and text.strip():
        return text.replace(text.strip(), f"**{text.strip()}**", 1)
    if node.tag == "a":
        # urljoin raises ValueError for a malformed URL, in which case only the link text is kept.
        with suppress(ValueError):
            return format_link(text, urljoin(base_url, node.attributes.get("href") or "about:"))
    return text


def _convert_code_block(node: LexborNode) -> str:
    """Return the `pre` element `node` as a fenced code block, with the language that a nearby class names."""
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    grandparent = node.parent.parent if node.parent else None
    nearby_nodes = [node.css_first("code"), node, node.parent, grandparent]
    class_names = " ".join(nearby.attributes.get("class") or "" for nearby in nearby_nodes if nearby)
    language_match = _LANGUAGE_CLASS_PATTERN.search(class_names)
    return format_code_block(node.text().replace("\xa0", " "), language_match[1] if language_match else "")


def _find_anchor(heading: LexborNode) -> str:
    """Return the id or name of `heading`, of the section that it starts or of a descendant, or ""."""
    descendant = heading.css_first("a[id], a[name], span[id]")
    for node in (heading, _find_started_section(heading), descendant):
        if node and (anchor := node.attributes.get("id") or node.attributes.get("name")):
            return quote(anchor)
    return ""


def _find_started_section(heading: LexborNode) -> LexborNode | None:
    """Return the parent of `heading` if it is a section and `heading` is its first heading."""
    parent = heading.parent
    if not parent:
        return None
    is_section = parent.tag == "section" or "section" in (parent.attributes.get("class") or "").split()
    if is_section and parent.css_first(", ".join(_HEADING_LEVELS_BY_TAG)) == heading:
        return parent
    return None
