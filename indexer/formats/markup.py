"""Formats the Markdown elements that the converters from other markup languages produce."""

import re
from collections.abc import Iterable
from textwrap import indent

from kb.text.markdown import wrap_in_fence


def join_blocks(blocks: Iterable[str]) -> str:
    """Return the non-blank `blocks`, separated by blank lines."""
    return "\n\n".join(block for block in blocks if block.strip())


def format_code_span(code: str) -> str:
    """Return `code` as a single-line code span. Blank `code` gets no backticks."""
    code = code.replace("\n", " ")
    if "`" in code:
        return f"`` {code} ``"
    return f"`{code}`" if code.strip() else code


def format_code_block(code: str, language: str = "") -> str:
    """Return `code` as a fenced code block tagged with `language`, or "" if `code` is blank."""
    code = code.strip("\n").rstrip()
    return wrap_in_fence(code, language) if code else ""


def format_block_quote(text: str) -> str:
    """Return `text` as a block quote."""
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def format_link(text: str, url: str) -> str:
    """Return a link from `text` to `url`, or only `text` if it is blank or equal to `url`.

    Only HTTP and HTTPS URLs are linked, because a relative URL cannot be resolved from an answer.
    """
    if not re.match("https?://", url) or not text.strip() or text == url:
        return text
    escaped_url = url.replace(" ", "%20").replace("(", "%28").replace(")", "%29")
    return f"[{text}]({escaped_url})"


def format_list(items: Iterable[str], first_number: int | None = None) -> str:
    """Return the non-blank `items` as a list: numbered from `first_number`, or bulleted if that is None."""
    lines = []
    for index, item in enumerate(items):
        marker = "- " if first_number is None else f"{first_number + index}. "
        if item.strip():
            lines.append(marker + indent(item, " " * len(marker)).lstrip())
    return "\n".join(lines)


def format_table(rows: list[list[str]]) -> str:
    """Return the non-empty `rows` as a table, with the first as its header. A cell may have several lines."""
    escaped_rows = [
        [cell.replace("|", "\\|").replace("\n", "<br>") for cell in row] for row in rows if any(row)
    ]
    if escaped_rows:
        column_count = len(escaped_rows[0])
        escaped_rows.insert(1, ["---"] * column_count)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped_rows)
