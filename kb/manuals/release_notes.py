"""Parse release notes: the version and date in a heading, and the issues and pull requests listed."""

import re
from dataclasses import replace

from dateutil.parser import parse as parse_datetime

from kb.entries import ISO_DATE_CHARS, Citation, Entry, Release
from kb.manuals.problems import extract_problems
from kb.text.links import find_referenced_urls

_CHANGELOG_NAME_PATTERN = re.compile(
    r"change[ _-]?log|release[ _-]?(?:notes?|history)|version history|what'?s[ _-]new"
    r"|(?:^|/)(?:changes|history|news|releases)(?:[./]|$)",
    re.IGNORECASE,
)
_VERSION_PATTERN = re.compile(
    r"(?<![\w.])v?(\d{1,4}(?:\.\d+)+(?:[-.]?(?:alpha|beta|rc|dev|post|pre|a|b)\.?\d*)?)(?![\w]|\.[\dx])",
    re.IGNORECASE,
)
# Matches only formats in which the order of day and month is unambiguous.
_DATE_PATTERN = re.compile(
    r"\b\d{4}-\d\d-\d\d\b|\b(?:\d\d? )?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
    r"\.?(?: \d\d?(?:st|nd|rd|th)?)?,? \d{4}\b",
    re.IGNORECASE,
)
# Words and punctuation in a heading that are not part of a product name.
_NON_PRODUCT_TEXT_PATTERN = re.compile(
    r"\b(?:change ?log|release[sd]?|notes?|versions?|history|changes|news?|what'?s|in|for|of|the)\b"
    r"|[^\w@/.+-]",
    re.IGNORECASE,
)
_ISSUE_NUMBER_PATTERN = re.compile(r"(?<![\w/&#])#\d{1,8}\b")
_MAX_HEADING_CHARS = 200
# A longer prefix is a sentence that mentions a version, such as `Dropped all support for old Python 3.8`.
_MAX_PRODUCT_NAME_WORDS = 3
# A date with only one number, such as `May 2024`, has no day.
_MIN_DATE_NUMBERS = 2


def is_changelog(path: str, title: str) -> bool:
    """Return whether a page's `path` or `title` identifies it as release notes."""
    return bool(_CHANGELOG_NAME_PATTERN.search(path) or _CHANGELOG_NAME_PATTERN.search(title))


def parse_release_heading(heading: str, page_title: str = "") -> Release | None:
    """Return the release that a `heading` such as `[1.2.0] - 2024-01-19` names, or None.

    The product is taken from `heading` if it names one, otherwise from `page_title`.
    """
    match = _VERSION_PATTERN.search(heading[:_MAX_HEADING_CHARS])
    if not match:
        return None
    prefix = heading[: match.start()]
    # In `Compiler (SDK 2.3)` the version belongs to the SDK.
    nearest_product = _extract_product_name(prefix.rpartition("(")[2])
    if len(nearest_product.split()) > _MAX_PRODUCT_NAME_WORDS:
        return None
    product = nearest_product or _extract_product_name(prefix) or _extract_product_name(page_title)
    return Release(match[1], product)


def parse_release_date(heading: str) -> str | None:
    """Return the date in `heading` in ISO 8601, or None if it has no complete, valid date."""
    match = _DATE_PATTERN.search(heading[:_MAX_HEADING_CHARS])
    if not match or len(re.findall(r"\d+", match[0])) < _MIN_DATE_NUMBERS:
        return None
    try:
        return parse_datetime(match[0]).date().isoformat()
    except ValueError:
        return None


def attach_release(entry: Entry, release: Release, date: str | None, repository_url: str | None) -> Entry:
    """Return a copy of `entry` with `release`, `date`, and links to the changes that its text lists.

    A reference such as `#123` is resolved against `repository_url`, or kept verbatim if that is None.
    """
    links = list(find_referenced_urls(entry.text, f"{repository_url}/releases/" if repository_url else ""))
    if not repository_url:
        linked_numbers = {link.rpartition("/")[2] for link in links}
        links += [
            reference
            for reference in _ISSUE_NUMBER_PATTERN.findall(entry.text)
            if reference.removeprefix("#") not in linked_numbers
        ]
    return replace(entry, release=release, date=date, links=tuple(dict.fromkeys(links)))


def build_release_entry(key: str, tag: str, notes: str, url: str, date: str | None, product: str) -> Entry:
    """Build the entry for the `notes` of a release that a code host publishes at `url`.

    A product name in `tag`, as in `cli-v1.2`, takes precedence over `product`.
    """
    release = parse_release_heading(tag.replace("_", "-"), product) or Release(tag, product.lower())
    title = f"{product} {tag}".strip()
    citation = Citation(url, date=date[:ISO_DATE_CHARS] if date else None)
    problems = extract_problems(title, notes, "", lambda _offset: citation)
    entry = Entry(key, "doc", title, url, notes, problems=problems)
    repository_url = re.split(r"(?:/-)?/releases/", url)[0]
    return attach_release(entry, release, date, repository_url)


def _extract_product_name(text: str) -> str:
    """Return `text` in lower case, without versions, punctuation and words such as "release"."""
    without_versions = _VERSION_PATTERN.sub(" ", text[:_MAX_HEADING_CHARS])
    name_words = _NON_PRODUCT_TEXT_PATTERN.sub(" ", without_versions).split()
    return " ".join(name_words).strip("-/@. ").lower()
