"""Extracts fixes, workarounds and failed attempts from the opening report of a thread."""

import re

from kb.entries import Comment, Entry, Quote
from kb.threads.confirmations import has_actionable_detail
from kb.threads.fix_candidates import FixCandidate
from kb.threads.posts import Post, parse_post
from kb.threads.regions import split_regions

# The label that starts a section such as "EDIT:" or "## Workaround".
_SECTION_LABEL = re.compile(
    r"\n[#*_\[ ]{0,8}(?:(?P<edit>edit(?:ed)?|update|solved|resolved)"
    r"|(?P<remedy>(?:my |temporary |current )?work-?arounds?|solution))"
    r"(?: ?\d| \([^)\n]{1,30}\))?[*_ ]{0,3}(?:[:\]]| -|\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
_MARKDOWN_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
# An attempted remedy that had no effect. "I tried to build it but it fails" is the problem itself and does
# not match.
_FAILED_ATTEMPT = re.compile(
    r"\btried (?!to |multiple |several |it |this  |that |your |again |both |all ).*\b(?:still|same|persists"
    r"|remains|none|luck"
    r"|avail|effect|difference|help)\b"
)
_NO_WORKAROUND_PHRASE = re.compile(r"(?:no|none|n/a|unknown|not|there is no|i (?:have|do|did) not)\b")
_MAX_FAILED_ATTEMPTS = 3


def extract_report_candidates(entry: Entry, boilerplate: frozenset[str]) -> list[FixCandidate]:
    """Return the fixes in the edit and workaround sections of `entry.text`, ignoring `boilerplate` lines."""
    text = "\n" + entry.text
    if not _SECTION_LABEL.search(text):
        return []
    label_matches = [
        label_match
        for kind, start, end in split_regions(text)
        if kind == "prose"
        for label_match in _SECTION_LABEL.finditer(text, start, end)
    ]
    fix_candidates = []
    for index, label_match in enumerate(label_matches):
        end = label_matches[index + 1].start() if index + 1 < len(label_matches) else len(text)
        is_edit = bool(label_match["edit"])
        # An edit may contain headings, whereas a workaround section ends at the next heading.
        if not is_edit and (heading_match := _MARKDOWN_HEADING.search(text, label_match.end(), end)):
            end = heading_match.start()
        post = _parse_report_section(entry, text[label_match.end() : end].lstrip("*_: -"), boilerplate)
        if is_edit:
            candidate = _extract_edit_candidate(post)
        else:
            candidate = _extract_workaround_candidate(post, label_match["remedy"].lower())
        if candidate:
            fix_candidates.append(candidate)
    return fix_candidates


def extract_failed_attempts(
    entry: Entry, replies: list[Post], boilerplate: frozenset[str]
) -> tuple[Quote, ...]:
    """Return the reporter's sentences about failed remedies, from `entry.text` and from `replies`.

    Lines of the report that are in `boilerplate` are ignored.
    """
    posts = [_parse_report_section(entry, line, boilerplate) for line in _find_attempt_lines(entry.text)]
    posts.extend(post for post in replies if post.is_by_reporter)
    attempts = []
    for post in posts:
        for index in post.find_segments("failed"):
            sentence = post.get_source_text(index)
            if _FAILED_ATTEMPT.search(post.segments[index].normalized_text) and not sentence.endswith(":"):
                attempts.append(Quote(sentence, post.citation))
    return tuple(attempts[:_MAX_FAILED_ATTEMPTS])


def _find_attempt_lines(text: str) -> list[str]:
    """Return the prose lines of `text` that contain "tried", so that the others need not be parsed."""
    if "tried" not in text:
        return []
    return [
        line
        for kind, start, end in split_regions(text)
        if kind == "prose"
        for line in text[start:end].split("\n")
        if "tried" in line
    ]


def _parse_report_section(entry: Entry, text: str, boilerplate: frozenset[str]) -> Post:
    """Parse `text`, an excerpt of the report of `entry`, as a post by the reporter."""
    return parse_post(Comment(text, entry.author, "reporter", entry.date), entry.url, boilerplate)


def _extract_edit_candidate(post: Post) -> FixCandidate | None:
    """Return the fix described by `post`, a section that was appended to the report, or None."""
    if "failed" in post.cues or not post.has_any_cue("action", "advice", "cause", "fixed"):
        return None
    if "worked" in post.cues:
        indexes = post.find_segments("action", "advice", "cause", "worked", "fixed")
        return FixCandidate(post, "self_fix", indexes, "worked", confirmed_by=[post])
    fixed_indexes = post.find_segments("fixed")
    if fixed_indexes and has_actionable_detail(post, fixed_indexes[0], fixed_indexes[-1]):
        return FixCandidate(post, "change", fixed_indexes, "fixed")
    if "advice" in post.cues:
        return FixCandidate(post, "advice", post.find_segments("advice"), "advice")
    return None


def _extract_workaround_candidate(post: Post, label: str) -> FixCandidate | None:
    """Return the workaround in `post`, the section of the report under `label`, or None."""
    indexes = [
        index
        for index, segment in enumerate(post.segments)
        if segment.kind == "code" or segment.normalized_text
    ]
    if not indexes or _NO_WORKAROUND_PHRASE.match(post.segments[indexes[0]].normalized_text):
        return None
    # A "Solution" section may describe a requested feature, so it counts only if it reports success.
    if label == "solution":
        return _extract_edit_candidate(post) if "worked" in post.cues else None
    return FixCandidate(post, "advice", indexes, "advice")
