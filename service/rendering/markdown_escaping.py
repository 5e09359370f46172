"""Escaping and sanitizing of untrusted text for inclusion in Markdown output.

Untrusted Markdown is parsed and rendered again, so the output has only the constructs that this module emits:
no HTML, image, heading, mention, link with a hidden target or unclosed code fence.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, urljoin

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from service.rendering.control_characters import strip_control_characters

_PARSER = MarkdownIt("commonmark", {"html": False, "linkify": True}).enable("linkify")
_PARSER.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # type: ignore[union-attr]
# GitHub links mentions and issue references after it removes escapes, but never inside code, so these words
# are rendered as code spans. So is a bare URL, whose autolink would include a following backtick.
_AUTOLINKED_WORD_PATTERN = re.compile(r"@|#\d|gh-\d|://|www\.", re.IGNORECASE)
_MARKDOWN_SYNTAX_PATTERN = re.compile(r"[\\`*_\[\]<>&|~$#!]|^[-+=:]")
_LIST_NUMBER_PATTERN = re.compile(r"^(\d+)([.)])$")


def escape_text(text: str) -> str:
    """Return Markdown that displays `text` literally, on one line."""
    return _join_inline_parts(_escape_words(text)).strip()


def render_code_span(text: str) -> str:
    """Return `text` as a single-line code span, or an empty string if it is blank."""
    text = " ".join(strip_control_characters(text).splitlines())
    if not text.strip():
        return ""
    delimiter = _build_code_delimiter(text, min_length=1)
    padding = " " if "`" in text else ""
    return f"{delimiter}{padding}{text}{padding}{delimiter}"


def render_code_block(text: str) -> str:
    """Return `text` as a fenced code block with no language, since GitHub renders `mermaid` as an image."""
    text = strip_control_characters(text).rstrip("\n")
    fence = _build_code_delimiter(text, min_length=3)
    return f"{fence}\n{text}\n{fence}"


def render_link(url: str, base_url: str = "") -> str:
    """Return an autolink to `url` resolved against `base_url`, or an empty string unless it is HTTP(S)."""
    try:
        url = urljoin(base_url, url)
    except ValueError:
        return ""
    if not re.match(r"https?://[^/]", url, re.IGNORECASE):
        return ""
    return f"<{quote(url, safe='%/:?#=&+,;~!$()*@', errors='replace')}>"


def sanitize_markdown(markdown: str, base_url: str) -> str:
    """Return `markdown` reduced to paragraphs, lists, block quotes, emphasis, code and autolinks.

    Relative links are resolved against `base_url`.
    """
    tokens = _PARSER.parse(strip_control_characters(markdown))
    # Inline content is rendered before the tree is built, because deeply nested emphasis would exceed the
    # recursion limit.
    for token in tokens:
        if token.type == "inline":
            token.content = _join_inline_parts(_render_inline_tokens(token.children or [], base_url))
            token.children = None
    return _render_children(SyntaxTreeNode(tokens))


def render_list_item(marker: str, text: str) -> str:
    """Return `text` prefixed with `marker`, with its continuation lines indented to match."""
    return marker + re.sub(r"\n(?=.)", "\n" + " " * len(marker), text)


def render_blockquote(text: str) -> str:
    """Return the Markdown `text` as a block quote."""
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def _render_children(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(filter(None, map(_render_block, parent.children)))


def _render_block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "inline":
            return "\n".join(line.strip() for line in node.content.split("\n"))
        case "fence" | "code_block":
            return render_code_block(node.content)
        case "blockquote":
            return render_blockquote(_render_children(node))
        case "bullet_list":
            return "\n".join(render_list_item("- ", _render_children(item)) for item in node.children)
        case "ordered_list":
            items = enumerate(node.children, int(node.attrs.get("start", 1)))
            return "\n".join(
                render_list_item(f"{number}. ", _render_children(item)) for number, item in items
            )
    return _render_children(node)


def _render_inline_tokens(tokens: list[Token], base_url: str) -> Iterator[str]:
    """Yield the Markdown for `tokens`. A link becomes its text followed by its visible URL."""
    link = ""
    is_autolink = False
    for token in tokens:
        match token.type:
            case "link_open":
                link = render_link(str(token.attrs["href"]), base_url)
                is_autolink = bool(link) and token.info == "auto"
            case "link_close":
                yield link if is_autolink or not link else f" ({link})"
                is_autolink = False
            case "text" if not is_autolink:
                yield from _escape_words(token.content)
            case "code_inline":
                yield render_code_span(token.content)
            case "image":
                image_link = render_link(str(token.attrs["src"]), base_url)
                yield f"(image) {image_link}" if image_link else "(image)"
            case "softbreak" | "hardbreak":
                yield "\n"
            case "em_open" | "em_close" | "strong_open" | "strong_close":
                yield token.markup


def _escape_words(text: str) -> Iterator[str]:
    """Yield each word of `text` escaped, and one space for each run of whitespace."""
    for word in re.findall(r"\s+|\S+", strip_control_characters(text)):
        if word.isspace():
            yield " "
        elif _AUTOLINKED_WORD_PATTERN.search(word):
            yield render_code_span(word)
        else:
            yield _LIST_NUMBER_PATTERN.sub(r"\1\\\2", _MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", word))


def _join_inline_parts(parts: Iterable[str]) -> str:
    """Concatenate `parts`, with a space between adjacent code spans so that their delimiters do not merge."""
    output: list[str] = []
    for part in filter(None, parts):
        if output and output[-1].endswith("`") and part.startswith("`"):
            output.append(" ")
        output.append(part)
    return "".join(output)


def _build_code_delimiter(text: str, min_length: int) -> str:
    """Return a run of at least `min_length` backticks that is longer than any run in `text`."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(min_length, longest_run + 1)
