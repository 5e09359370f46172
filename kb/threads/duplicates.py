"""Detects that a thread is a duplicate, and finds the URL of the original thread."""

import re
from dataclasses import dataclass

from kb.entries import Entry
from kb.text.links import canonicalize_url, find_mentions, find_referenced_urls
from kb.threads.posts import Post

_UNCERTAINTY_WORD = re.compile(
    r"\b(?:maybe|perhaps|possibl[ey]|probabl[ey]|likely|might|may|could|think|guess|suspect|seems?|sounds"
    r"|looks"
    r"|appears|similar|related|partly|partially|potential(?:ly)?|almost|believe|part)\b"
)
# In "#12 is a duplicate of this" and "closed #12 as a duplicate of #7", the duplicate is another thread.
_OTHER_THREAD_IS_DUPLICATE = re.compile(
    r"REF (?:\w+ ){0,4}(?:is|was|as|are|be|like) (?:\w+ ){0,3}(?:duplicate|dupe|dup|same)"
    r"|(?:of|as) this (?:one|issue)?$"
)
_DUPLICATE_KEYWORD = re.compile(r"\b(?:dup|same|favou?r|track|covered|merg|fold|copy)", re.IGNORECASE)
# "A duplicate of that" and "closing as a duplicate" do not name the original after the keyword.
_IMPLICIT_ORIGINAL = re.compile(r"\bof (?:that|it)\b|(?:duplicate|dupe)$")
_NEGATION_WORD = re.compile(r"\bnot\b")
# A longer post may link to a thread for an unrelated reason.
_MAX_IMPLICIT_REFERENCE_POST_CHARS = 500
_MAX_REFERENCES_PER_POST = 3


@dataclass(frozen=True, slots=True)
class DuplicateReference:
    """A sentence that names the thread at `url` as the original of the current thread."""

    post: Post
    segment_index: int
    url: str
    # Whether the sentence expresses no uncertainty, or the thread was closed because of it.
    is_definite: bool


def find_duplicate_reference(entry: Entry, posts: list[Post]) -> DuplicateReference | None:
    """Return the last undisputed reference in `posts` to the original of `entry`, or None.

    A definite reference takes precedence over a later tentative one.
    """
    best_reference: DuplicateReference | None = None
    for post in posts:
        if post.has_any_cue("distinct", "reopened"):
            best_reference = None
            continue
        for index in post.find_segments("duplicate", "similar")[:_MAX_REFERENCES_PER_POST]:
            reference = _parse_reference(entry, post, index)
            if reference is None:
                continue
            if best_reference is None or reference.is_definite or not best_reference.is_definite:
                best_reference = reference
    if best_reference is None or entry.state_reason == "reopened":
        return None
    # An accepted duplicate is normally closed, so an open thread requires an explicit statement.
    if entry.state == "open" and not _is_explicit_duplicate(best_reference):
        return None
    return best_reference


def _is_explicit_duplicate(reference: DuplicateReference) -> bool:
    """Return whether `reference` is definite and uses a form of the word "duplicate"."""
    return reference.is_definite and "dup" in reference.post.segments[reference.segment_index].normalized_text


def _parse_reference(entry: Entry, post: Post, index: int) -> DuplicateReference | None:
    """Return the reference to the original of `entry` in the segment of `post` at `index`, or None."""
    segment = post.segments[index]
    normalized_text = segment.normalized_text
    if _OTHER_THREAD_IS_DUPLICATE.search(normalized_text):
        return None
    if "REF" not in normalized_text or _IMPLICIT_ORIGINAL.search(normalized_text):
        return _parse_implicit_reference(entry, post, index)
    sentence = post.get_source_text(index)
    keyword_match = _DUPLICATE_KEYWORD.search(sentence)
    keyword_offset = keyword_match.start() if keyword_match else 0
    for offset, url in find_mentions(sentence, entry.url):
        if offset < keyword_offset or canonicalize_url(url) == canonicalize_url(entry.url):
            continue
        text_before_reference = normalized_text.partition("REF")[0]
        is_certain = "duplicate" in segment.cues and not _UNCERTAINTY_WORD.search(text_before_reference)
        # Closing the thread as a duplicate makes a tentative statement definite.
        is_closed_as_duplicate = entry.state_reason == "duplicate" or (
            "dup" in normalized_text and "closing" in post.text.lower()
        )
        return DuplicateReference(post, index, canonicalize_url(url), is_certain or is_closed_as_duplicate)
    return None


def _parse_implicit_reference(entry: Entry, post: Post, index: int) -> DuplicateReference | None:
    """Return a reference to the only thread that `post` links to, or None.

    This handles "See #12. Closing as a duplicate", where the segment at `index` does not name the original.
    """
    normalized_text = post.segments[index].normalized_text
    if len(post.text) > _MAX_IMPLICIT_REFERENCE_POST_CHARS or _NEGATION_WORD.search(normalized_text):
        return None
    linked_urls = find_referenced_urls(post.text, entry.url)
    if len(linked_urls) != 1:
        return None
    is_definite = "clos" in normalized_text and not _UNCERTAINTY_WORD.search(normalized_text)
    return DuplicateReference(post, index, linked_urls[0], is_definite)
