"""Extracts word stems, to measure the term overlap between posts."""

import re

from kb.threads.posts import Post

_WORD_OR_VERSION = re.compile(r"[a-z][a-z0-9_]{3,}|\d+(?:\.\d+)+")
# The first four letters of the words that are too common to show that two posts are related.
_STOPWORD_PREFIX = re.compile(
    "that|this|with|have|from|your|what|when|then|than|them|they|ther|work|issu|prob|erro|stil|same|just"
    "|also|will"
    "|woul|coul|shou|does|like|look|seem|here|some|been|were|into|only|need|want|tryi|trie|usin|http|gith"
    "|user|exam"
    "|inst|solv|fixe|plea|sure|thin|afte|agai|abou"
)
_MAX_STEM_CHARS = 5
# Limits on the text from which the stems of a whole post are extracted.
_MAX_POST_SEGMENTS = 40
_MAX_SEGMENT_CHARS = 300


def extract_stems(text: str) -> frozenset[str]:
    """Return the version numbers and word stems of `text`, without stopwords.

    A stem is a fixed-length prefix, so that "upgrade" matches "upgraded".
    """
    terms = _WORD_OR_VERSION.findall(text.lower())
    return frozenset(
        term if term[0].isdigit() else term[:_MAX_STEM_CHARS]
        for term in terms
        if not _STOPWORD_PREFIX.match(term)
    )


class StemOverlap:
    """Counts the stems that posts have in common, and caches the stems of each post."""

    def __init__(self) -> None:
        self._stems_by_post: dict[Post, frozenset[str]] = {}

    def count_in_post(self, post: Post, other: Post) -> int:
        """Return the number of stems in `post` that also occur in `other`."""
        return len(self._get_stems(post) & self._get_stems(other))

    def count_in_segments(self, post: Post, indexes: list[int], other: Post) -> int:
        """Return the number of stems in the segments of `post` at `indexes` that also occur in `other`."""
        text = " ".join(post.get_source_text(index) for index in indexes)
        return len(extract_stems(text) & self._get_stems(other))

    def _get_stems(self, post: Post) -> frozenset[str]:
        """Return the stems at the start of `post`, excluding quoted, hidden and boilerplate text."""
        if post not in self._stems_by_post:
            segment_texts = (
                post.get_source_text(index)[:_MAX_SEGMENT_CHARS]
                for index, segment in enumerate(post.segments[:_MAX_POST_SEGMENTS])
                if segment.kind != "skipped"
            )
            self._stems_by_post[post] = extract_stems(" ".join(segment_texts))
        return self._stems_by_post[post]
