"""The Jinja environment, with its custom filters, tests and globals."""

import re
from datetime import UTC, datetime
from importlib.metadata import version
from urllib.parse import quote, urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kb.paste import MAX_PASTE_BYTES
from service.models.answer import Match
from service.models.verdict import get_verdict
from service.rendering import labels
from service.web.excerpt_sections import split_excerpt
from service.web.markdown import render_markdown, resolve_http_url

# Each pattern has one group, so `split` returns the matches at the odd indexes.
_INLINE_CODE_PATTERN = re.compile(r"`([^`]+)`")
_WORD_PATTERN = re.compile(r"(\w+)")
_MAX_DISPLAYED_PATH_SEGMENTS = 2


def build_entry_path(entry_id: str) -> str:
    """Return the URL path of the page of the entry `entry_id`."""
    return f"/entries/{quote(entry_id, safe='')}"


def _abbreviate_url(url: str) -> str:
    """Return the host and the last path segments of `url`, such as `github.com/…/issues/823`."""
    parts = urlsplit(url)
    segments = parts.path.strip("/").split("/")
    if len(segments) > _MAX_DISPLAYED_PATH_SEGMENTS:
        segments = ["…", *segments[-_MAX_DISPLAYED_PATH_SEGMENTS:]]
    return "/".join([parts.hostname or "", *segments]).rstrip("/")


def _highlight_shared_words(line: str, other_line: str) -> Markup:
    """Return `line` as HTML, with `<mark>` around each run of words that also occur in `other_line`."""
    other_words = set(_WORD_PATTERN.findall(other_line.lower()))
    # Separators and words alternate, so consecutive words are two indexes apart.
    tokens = _WORD_PATTERN.split(line)
    shared_indexes = {index for index in range(1, len(tokens), 2) if tokens[index].lower() in other_words}
    fragments: list[str] = []
    for index, token in enumerate(tokens):
        if index in shared_indexes and index - 2 not in shared_indexes:
            fragments.append(Markup("<mark>"))
        fragments.append(token)
        if index in shared_indexes and index + 2 not in shared_indexes:
            fragments.append(Markup("</mark>"))
    return Markup("").join(fragments)


def _render_inline_code(text: str) -> Markup:
    """Return the plain `text`, such as a title, as HTML with each span in backticks as a `<code>` element."""
    fragments = _INLINE_CODE_PATTERN.split(text)
    return Markup("").join(
        Markup("<code>%s</code>") % fragment if index % 2 else fragment
        for index, fragment in enumerate(fragments)
    )


def _is_low_confidence(match: Match) -> bool:
    """Return whether the confidence of `match` is below the threshold of the verdict "related"."""
    return get_verdict(match.confidence) == "unknown"


def _format_count(count: int, singular: str, plural: str = "") -> str:
    """Return `count` followed by `singular` or `plural`. The default `plural` is `singular` plus "s"."""
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {plural or singular + 's'}"


def _format_timestamp(timestamp: str | datetime) -> str:
    """Return `timestamp`, a datetime or an ISO 8601 string, in UTC to the minute."""
    parsed_time = datetime.fromisoformat(timestamp) if isinstance(timestamp, str) else timestamp
    return f"{parsed_time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


JINJA_ENVIRONMENT = Environment(
    loader=PackageLoader("service.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
JINJA_ENVIRONMENT.filters.update(
    render_markdown=render_markdown,
    resolve_http_url=resolve_http_url,
    build_entry_path=build_entry_path,
    abbreviate_url=_abbreviate_url,
    highlight_shared_words=_highlight_shared_words,
    format_count=_format_count,
    format_timestamp=_format_timestamp,
    split_excerpt=split_excerpt,
    render_inline_code=_render_inline_code,
)
JINJA_ENVIRONMENT.tests["low_confidence"] = _is_low_confidence
JINJA_ENVIRONMENT.globals.update(labels=labels, MAX_PASTE_BYTES=MAX_PASTE_BYTES, version=version("casebook"))
