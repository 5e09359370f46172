"""Renders untrusted Markdown as HTML that runs no scripts and loads no resources."""

from urllib.parse import urljoin, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

# Preserve line breaks as issue trackers do, because users paste logs without code fences.
_PARSER = MarkdownIt("gfm-like", {"html": False, "breaks": True})
# Autolink only URLs with a scheme. Otherwise `setup.py` and `main.rs` would be parsed as host names.
_PARSER.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # type: ignore[union-attr]


def resolve_http_url(url: str, base_url: str = "") -> str | None:
    """Return `url` resolved against `base_url`, or None unless the result is an HTTP or HTTPS URL."""
    try:
        absolute_url = urljoin(base_url, url)
        parts = urlsplit(absolute_url)
    except ValueError:
        return None
    return absolute_url if parts.scheme in ("http", "https") and parts.netloc else None


def render_markdown(text: str, base_url: str = "") -> Markup:
    """Return the Markdown `text` as sanitized HTML, with relative links resolved against `base_url`."""
    tokens = _PARSER.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # Quoted headings must rank below the h1 and h2 headings of the page.
            token.tag = "h3"
        elif token.type == "table_open":
            # A table may scroll horizontally, so it must be focusable for keyboard users.
            token.attrSet("tabindex", "0")
        elif token.type in ("th_open", "td_open"):
            # Alignment is an inline style, which the content security policy forbids.
            token.attrs.clear()
        elif token.children:
            token.children = _sanitize_inline_tokens(token.children, base_url)
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _sanitize_inline_tokens(tokens: list[Token], base_url: str) -> list[Token]:
    """Return `tokens` with images replaced by text links, and with non-HTTP links reduced to their text.

    Relative URLs are resolved against `base_url`.
    """
    safe_tokens: list[Token] = []
    is_in_link = False
    for token in tokens:
        if token.type == "link_open":
            link_open = _build_link_open_token(token.attrs["href"], base_url)
            is_in_link = link_open is not None
            if link_open is not None:
                safe_tokens.append(link_open)
        elif token.type == "link_close":
            if is_in_link:
                safe_tokens.append(token)
            is_in_link = False
        elif token.type == "image":
            label = Token("text", "", 0, content=f"[image: {token.content}]" if token.content else "[image]")
            link_open = None if is_in_link else _build_link_open_token(token.attrs["src"], base_url)
            if link_open is None:
                safe_tokens.append(label)
            else:
                safe_tokens += [link_open, label, Token("link_close", "a", -1)]
        else:
            safe_tokens.append(token)
    return safe_tokens


def _build_link_open_token(url: object, base_url: str) -> Token | None:
    """Return a token that opens a link to `url`, or None unless it resolves to HTTP against `base_url`."""
    http_url = resolve_http_url(str(url), base_url)
    if not http_url:
        return None
    return Token("link_open", "a", 1, {"href": http_url, "rel": "nofollow noreferrer"})
