"""Parses Sphinx reStructuredText with docutils, and converts it to Markdown."""

import re
from collections.abc import Callable, Iterator
from copy import copy
from functools import cache, partial
from typing import Any, cast

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser
from docutils.parsers.rst.states import Inliner

from indexer.formats.document import Document
from indexer.formats.markup import (
    format_code_block,
    format_code_span,
    format_link,
    format_list,
    format_table,
    join_blocks,
)
from indexer.formats.pages import assign_anchors, build_page_entries
from indexer.formats.rst_directives import IncludeResolver, register_generic_handlers
from kb.entries import Entry
from kb.errors import CasebookError
from kb.manuals.section_tree import SectionNode

# Nodes that add no text to their section. A subsection is converted separately.
_SKIPPED_NODE_TYPES = (
    nodes.comment,
    nodes.target,
    nodes.substitution_definition,
    nodes.transition,
    nodes.section,
)
# At this level and above, docutils omits invalid text from the page and keeps it only in the system message.
_ERROR_LEVEL = 3
# Above every docutils message level, so that no message is printed or stops the parser.
_SILENT_LEVEL = 5
# docutils' parse time is quadratic in the headings of a page, and in the inline markup of a paragraph.
MAX_HEADINGS = 5_000
_MAX_INLINE_MARKUP_CHARS = 3_000
_LINE_LENGTH_MARGIN_CHARS = 1_000_000
_HEADING_UNDERLINE_PATTERN = re.compile(r"^([^\w\s]|_)\1*+$", re.MULTILINE)
_NUMBERED_ID_PATTERN = re.compile(r"id\d+")


def parse_rst(document: Document) -> list[Entry]:
    """Return the entries in the reStructuredText `document`. Raise CasebookError if it exceeds a limit."""
    text = document.get_text()
    text_with_includes = "\n".join([text, *document.included_files.values()])
    if len(_HEADING_UNDERLINE_PATTERN.findall(text_with_includes)) > MAX_HEADINGS:
        raise CasebookError(f"more than {MAX_HEADINGS:,} headings; split it")
    register_generic_handlers(text_with_includes)
    settings = copy(_get_base_settings())
    settings.include_resolver = IncludeResolver(document.included_files)
    # docutils rejects a whole page if one line exceeds this limit, and manuals quote logs with long lines.
    settings.line_length_limit = len(text) + _LINE_LENGTH_MARGIN_CHARS
    tree = utils.new_document(document.name, settings)
    Parser(inliner=_build_inliner()).parse(text, tree)
    page_sections = list(_MarkdownConverter(tree).convert_sections(tree, 0))
    if document.anchor_style != "sphinx":
        for section in page_sections:
            section.anchor = ""
    return build_page_entries(document, assign_anchors(page_sections, document.anchor_style))


def _build_inliner() -> Inliner:
    """Return an Inliner that leaves a paragraph longer than _MAX_INLINE_MARKUP_CHARS as plain text.

    The instance is patched because Inliner cannot be subclassed: it reads its class's `__dict__`.
    """
    inliner: Any = Inliner()
    inliner.parse = partial(_parse_inline_markup, inliner.parse)
    return cast(Inliner, inliner)


def _parse_inline_markup(original_parse: Callable[..., object], text: str, *context: object) -> object:
    """Return the result of `original_parse`, or one text node and no messages if `text` is too long."""
    if len(text) > _MAX_INLINE_MARKUP_CHARS:
        return [nodes.Text(text)], []
    return original_parse(text, *context)


@cache
def _get_base_settings() -> Any:
    """Return the docutils settings shared by all pages: no messages, no file access and no raw content."""
    settings = frontend.get_default_settings(Parser)
    settings.report_level = _SILENT_LEVEL
    settings.halt_level = _SILENT_LEVEL
    settings.file_insertion_enabled = False
    settings.raw_enabled = False
    # Sphinx gives sections with duplicate titles the ids id1, id2 and so on.
    settings.auto_id_prefix = "id"
    return settings


class _MarkdownConverter:
    """Converts the nodes of one docutils document tree to Markdown."""

    def __init__(self, tree: nodes.document) -> None:
        self._tree = tree
        self._urls_by_target_name = {
            name: node["refuri"] for node in tree.ids.values() if "refuri" in node for name in node["names"]
        }

    def convert_sections(self, section: nodes.Element, level: int) -> Iterator[SectionNode]:
        """Yield `section` at heading `level`, then its subsections. Level 0 is the untitled document root."""
        if level == 0:
            yield SectionNode(level, "", "", self._convert_blocks(section.children))
        else:
            title_node, *body_nodes = section.children
            title = self._convert_inline_node(title_node, as_plain_text=True)
            yield SectionNode(level, title, _find_anchor(section), self._convert_blocks(body_nodes))
        for child in section.children:
            if isinstance(child, nodes.section):
                yield from self.convert_sections(child, level + 1)

    def _convert_blocks(self, block_nodes: list[nodes.Node]) -> str:
        return join_blocks(
            self._convert_block(node) for node in block_nodes if isinstance(node, nodes.Element)
        )

    def _convert_block(self, node: nodes.Element) -> str:
        """Return the block element `node` as Markdown."""
        if isinstance(node, _SKIPPED_NODE_TYPES):
            return ""
        match node:
            case nodes.system_message():
                if node["level"] < _ERROR_LEVEL:
                    return ""
                return self._convert_blocks(list(node.findall(nodes.literal_block)))
            case nodes.literal_block() | nodes.doctest_block():
                return format_code_block(node.astext(), node.get("language", ""))
            case nodes.bullet_list():
                return format_list(map(self._convert_block, _get_child_elements(node)))
            case nodes.enumerated_list():
                return format_list(map(self._convert_block, _get_child_elements(node)), node.get("start", 1))
            case nodes.rubric() | nodes.term() | nodes.field_name():
                return f"**{self._convert_inline_node(node).replace('**', '')}**"
            case nodes.line_block():
                return "\n".join(map(self._convert_block, _get_child_elements(node)))
            case nodes.option_group():
                return format_code_span(node.astext())
            case nodes.table():
                return self._convert_table(_get_table_rows(node))
            case nodes.container() if "rows" in node:
                return format_table(node["rows"])
            case nodes.container() if node["directive"] == "list-table":
                if rows := _get_list_table_rows(node):
                    return self._convert_table(rows)
            case nodes.TextElement():
                return self._convert_inline_node(node)
        return self._convert_blocks(node.children)

    def _convert_table(self, rows: list[nodes.Element]) -> str:
        return format_table([[self._convert_cell(cell) for cell in _get_child_elements(row)] for row in rows])

    def _convert_cell(self, cell: nodes.Element) -> str:
        """Return `cell` as Markdown.

        A cell that is only a cross-reference becomes a link, which identifies its table as an index.
        """
        text = self._convert_block(cell)
        reference = cell.next_node(nodes.inline)
        if reference and reference.get("target") and reference.astext() == text:
            return f"[{text}](#{nodes.make_id(reference['target'])})"
        return text

    def _convert_inline_node(
        self, node: nodes.Node, as_plain_text: bool = False, in_substitution: bool = False
    ) -> str:
        """Return `node` as inline Markdown, or without markup if `as_plain_text`.

        Substitutions are not expanded when `in_substitution`, so a circular definition terminates.
        """
        if not isinstance(node, nodes.Element):
            return node.astext().replace("\n", " ")
        if isinstance(node, nodes.substitution_reference) and not in_substitution:
            definition = self._tree.substitution_defs.get(node["refname"])
            if not definition:
                return ""
            return self._convert_inline_node(definition, as_plain_text, in_substitution=True)
        text = "".join(
            self._convert_inline_node(child, as_plain_text, in_substitution) for child in node.children
        )
        if as_plain_text:
            return text
        match node:
            case nodes.literal() | nodes.title_reference():
                return format_code_span(text)
            case nodes.strong():
                return f"**{text}**"
            case nodes.emphasis():
                return f"*{text}*"
            case nodes.reference():
                url = node.get("refuri") or self._urls_by_target_name.get(node.get("refname"), "")
                return format_link(text, url)
        return text


def _find_anchor(section: nodes.Element) -> str:
    """Return the id of `section`, or the label before it if that id is missing or numbered.

    A numbered id such as `id3` changes when the page is edited, so a label is more stable.
    """
    section_id: str = section["ids"][0] if section["ids"] else ""
    if section_id and not _NUMBERED_ID_PATTERN.fullmatch(section_id):
        return section_id
    previous_node: nodes.Node | None = section.previous_sibling()
    while isinstance(previous_node, nodes.Element) and previous_node.children:
        previous_node = previous_node[-1]
    if isinstance(previous_node, nodes.target) and previous_node["ids"] and "refuri" not in previous_node:
        return str(previous_node["ids"][0])
    return section_id


def _get_child_elements(node: nodes.Element) -> list[nodes.Element]:
    return [child for child in node.children if isinstance(child, nodes.Element)]


def _get_table_rows(table: nodes.Element) -> list[nodes.Element]:
    """Return the rows of `table`, which docutils nests as table > tgroup > thead or tbody > row."""
    return [
        row
        for table_group in _get_child_elements(table)
        for row_group in _get_child_elements(table_group)
        for row in _get_child_elements(row_group)
    ]


def _get_list_table_rows(node: nodes.Element) -> list[nodes.Element]:
    """Return the rows of the list-table `node`, or no rows unless it is a bullet list of bullet lists."""
    body_nodes = [child for child in _get_child_elements(node) if not isinstance(child, nodes.rubric)]
    if len(body_nodes) != 1 or not isinstance(body_nodes[0], nodes.bullet_list):
        return []
    rows = [row for item in _get_child_elements(body_nodes[0]) for row in _get_child_elements(item)]
    return rows if all(isinstance(row, nodes.bullet_list) for row in rows) else []
