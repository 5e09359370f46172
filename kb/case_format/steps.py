"""Split a section of a case into quotes, and parse and format their citation links."""

import re
from typing import cast

from kb.entries import ISO_DATE_CHARS, Citation, Quote, Role
from kb.text.markdown import Block, parse_blocks

# A fenced block with this language is a single quote, even if it contains headings or other fences.
QUOTE_FENCE_LANGUAGE = "quote"

_CITATION_PREFIX = "[Source"
_CITATION_LINK_PATTERN = re.compile(
    r"\[Source(?:: (?P<author>[^\]\n]+?))??(?: \((?P<role>reporter|maintainer|user|bot)\))?"
    r"(?:, (?P<date>\d{4}(?:-\d\d){0,2}))?\]\((?:<(?P<bracketed_url>[^<>\n]+)>|(?P<url>[^\s<>]+))\)",
    re.IGNORECASE,
)


def parse_quotes(text: str, default_citation: Citation) -> list[Quote]:
    """Return a quote for each list item or paragraph of `text`.

    A quote includes the subheading before it and the code after it. Its citation is the `[Source](…)` link
    that ends it, or `default_citation` if it has none.
    """
    lines = text.split("\n")
    quotes = []
    for group in _group_blocks(parse_blocks(text)):
        first, last = group[0], group[-1]
        span = "\n".join(lines[first.line - 1 : last.line + last.text.count("\n")]).rstrip()
        quote_text, citation = split_citation(span)
        if first.language == QUOTE_FENCE_LANGUAGE and quote_text == first.text:
            quote_text = first.content
        elif first.kind == "item":
            marker_length = len(first.text) - len(first.content)
            quote_text = quote_text[marker_length:]
        if quote_text.strip():
            quotes.append(Quote(quote_text, citation or default_citation))
    return quotes


def split_citation(text: str) -> tuple[str, Citation | None]:
    """Return `text` without its trailing citation link, and the parsed link or None."""
    start = max(text.rfind(_CITATION_PREFIX), text.rfind(_CITATION_PREFIX.lower()))
    match = _CITATION_LINK_PATTERN.fullmatch(text, start) if start >= 0 else None
    if not match:
        return text, None
    role = cast(Role, match["role"].lower()) if match["role"] else None
    url = match["bracketed_url"] or match["url"]
    return text[:start].rstrip(), Citation(url, match["author"], role, match["date"])


def format_citation_link(citation: Citation) -> str:
    """Format `citation` as `[Source: reporter-a (reporter), 2024-01-19](https://…)`.

    `split_citation` parses this format.
    """
    author = " ".join(re.sub(r"[\[\]<>`]", " ", citation.author or "").split())
    label = f": {author}" if author else ""
    if citation.role:
        label += f" ({citation.role})"
    if citation.date:
        label += f", {citation.date[:ISO_DATE_CHARS]}"
    url = citation.url.replace("<", "%3C").replace(">", "%3E").replace("\n", "%0A")
    destination = f"<{url}>" if re.search(r"[\s()]", url) else url
    return f"{_CITATION_PREFIX}{label}]({destination})"


def _group_blocks(markdown_blocks: list[Block]) -> list[list[Block]]:
    """Group consecutive `markdown_blocks` that form one quote."""
    groups: list[list[Block]] = []
    previous = None
    for block in markdown_blocks:
        # HTML comments are notes for curators, so they are never quoted.
        if block.kind == "rule" or block.text.lstrip().startswith("<!--"):
            previous = None
            continue
        if previous and _continues_quote(previous, block):
            groups[-1].append(block)
        else:
            groups.append([block])
        previous = block
    return groups


def _continues_quote(previous: Block, block: Block) -> bool:
    """Return whether `block` belongs to the same quote as `previous`."""
    _, previous_citation = split_citation(previous.text)
    if block.language == QUOTE_FENCE_LANGUAGE or previous_citation:
        return False
    text_before_citation, _ = split_citation(block.text)
    if not text_before_citation:
        return True
    if previous.language == QUOTE_FENCE_LANGUAGE:
        return False
    return previous.kind == "heading" or block.kind in ("code", "quote")
