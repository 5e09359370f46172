"""Converts Atlassian Document Format (ADF), the JSON tree of Jira Cloud's rich text, to Markdown."""

from indexer.formats.json_objects import JsonObject, get_int, get_object, get_objects, get_string
from indexer.formats.markup import (
    format_block_quote,
    format_code_block,
    format_code_span,
    format_link,
    format_list,
    format_table,
    join_blocks,
)
from kb.errors import CasebookError

_MAX_NESTING_DEPTH = 50
_MAX_HEADING_LEVEL = 6
_INLINE_CONTAINER_TYPES = frozenset({"paragraph", "taskItem", "decisionItem", "caption"})
_UNORDERED_LIST_TYPES = frozenset({"bulletList", "taskList", "decisionList"})
# Strikethrough is preserved so that retracted advice is not shown as valid.
_DELIMITERS_BY_MARK_TYPE = {"strong": "**", "em": "_", "strike": "~~"}


def convert_adf_to_markdown(node: JsonObject, depth: int = 0) -> str:
    """Return the ADF `node` as Markdown. A node of an unknown type is converted to the text inside it.

    Raise CasebookError if `depth`, the node's nesting level, exceeds _MAX_NESTING_DEPTH.
    """
    if depth > _MAX_NESTING_DEPTH:
        raise CasebookError(f"its rich text is nested more than {_MAX_NESTING_DEPTH} levels deep")
    node_type = get_string(node, "type")
    if node_type == "text":
        return _convert_text_node(node)
    if node_type == "hardBreak":
        return "\n"
    attributes = get_object(node, "attrs")
    child_nodes = get_objects(node, "content")
    if node_type == "codeBlock":
        code = "".join(get_string(child_node, "text") for child_node in child_nodes)
        language = "".join(filter(str.isalnum, get_string(attributes, "language")))
        return format_code_block(code, language)
    if node_type == "table":
        rows = (get_objects(row_node, "content") for row_node in child_nodes)
        return format_table([[convert_adf_to_markdown(cell, depth + 2) for cell in row] for row in rows])
    fragments = [convert_adf_to_markdown(child_node, depth + 1) for child_node in child_nodes]
    if node_type == "heading":
        level = min(get_int(attributes, "level"), _MAX_HEADING_LEVEL)
        return f"{'#' * level} {''.join(fragments)}"
    if node_type in _INLINE_CONTAINER_TYPES:
        return "".join(fragments)
    if node_type == "orderedList":
        return format_list(fragments, get_int(attributes, "order") or 1)
    if node_type in _UNORDERED_LIST_TYPES:
        return format_list(fragments)
    # Mentions, emoji, status badges, cards and the title of a collapsible block have their text in `attrs`.
    text = join_blocks([get_string(attributes, "text", "url", "title", "shortName"), *fragments])
    return format_block_quote(text) if node_type == "blockquote" else text


def _convert_text_node(node: JsonObject) -> str:
    """Return the text of `node` with its marks as Markdown. Surrounding whitespace stays outside them."""
    text = get_string(node, "text")
    stripped_text = text.strip()
    if not stripped_text:
        return text
    marks = {get_string(mark, "type"): get_object(mark, "attrs") for mark in get_objects(node, "marks")}
    markdown = format_code_span(stripped_text) if "code" in marks else stripped_text
    for mark_type, delimiter in _DELIMITERS_BY_MARK_TYPE.items():
        if mark_type in marks:
            markdown = f"{delimiter}{markdown}{delimiter}"
    link_url = get_string(marks.get("link", {}), "href")
    return text.replace(stripped_text, format_link(markdown, link_url), 1)
