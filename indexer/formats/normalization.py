"""Normalizes the title and state fields of issues and table rows, which are free text and may be empty."""

import unicodedata

_MAX_GENERATED_TITLE_CHARS = 120
# More than a title's length is scanned, because collapsing whitespace shortens the text.
_MAX_SCANNED_BODY_CHARS = 4 * _MAX_GENERATED_TITLE_CHARS


def build_title(raw_title: str, body: str) -> str:
    """Return `raw_title` on one line or, if it is blank, the first words of `body`.

    The words may span several lines of `body`, because its first line is often only a greeting.
    """
    if title := " ".join(raw_title.replace("\0", " ").split()):
        return title
    prefix = " ".join(body[:_MAX_SCANNED_BODY_CHARS].replace("```", " ").split())
    if len(prefix) <= _MAX_GENERATED_TITLE_CHARS:
        return prefix
    return prefix[:_MAX_GENERATED_TITLE_CHARS].rsplit(" ", 1)[0] + "…"


def normalize_keyword(value: str) -> str:
    """Return `value`, a state such as "Won't Fix.", in the form that the parsers' lookup tables use."""
    return unicodedata.normalize("NFKC", value).lower().replace("’", "'").strip(". ")
