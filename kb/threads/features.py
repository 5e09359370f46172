"""Extracts the model features of each fix candidate from its post and from the surrounding thread.

Every feature name must be declared in `kb.threads.feature_names`.
"""

import math
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from kb.entries import Entry
from kb.threads.analysis import ThreadAnalysis
from kb.threads.cues import PLACEHOLDERS
from kb.threads.duplicates import DuplicateReference
from kb.threads.feature_names import LATER_POST_CUES, TAG_KEYWORDS, Party, validate_feature_names
from kb.threads.fix_candidates import FixCandidate, find_content_segments
from kb.threads.phrases import Cue
from kb.threads.posts import Post
from kb.threads.stems import extract_stems

# Values by feature name. An absent feature has the value 0.
FeatureValues = dict[str, float]

_NON_ANSWER_CUES: tuple[Cue, ...] = ("question", "failed", "affected", "reopened", "implicit_fix")
_DETAIL_PLACEHOLDERS = ("CODE", "VERSION", "CHANGE", "REF")
# A tracker records "close with comment" as two events with slightly different timestamps.
_CLOSE_WITH_COMMENT_TOLERANCE_SECONDS = 90
_SECONDS_PER_DAY = 86_400
# The first few hundred words of a post are enough to classify it.
_MAX_TERM_SEGMENTS = 30
_MAX_EARLY_SEGMENT_INDEX = 1
_MAX_TITLE_OVERLAP_CHARS = 500
_MAX_TITLE_OVERLAP_STEMS = 3
# The lengths at which the length features are approximately 0.
_TYPICAL_CANDIDATE_CHARS = 120
_TYPICAL_POST_UNIGRAMS = 25
_TYPICAL_OWNER_REPLY_CHARS = 180
_LOG_LENGTH_SCALE = 2


@dataclass(frozen=True, slots=True)
class CandidateFeatures:
    """The model input for one fix candidate. An undeclared feature name raises ValueError."""

    fix_candidate: FixCandidate
    features: FeatureValues
    # The unigrams and bigrams of the candidate's post.
    terms: frozenset[str]

    def __post_init__(self) -> None:
        validate_feature_names(self.features.keys(), "the features of a fix candidate")


def extract_candidate_features(
    entry: Entry, analysis: ThreadAnalysis, duplicate_reference: DuplicateReference | None
) -> list[CandidateFeatures]:
    """Return the model input for each post in `analysis` that makes a statement and has no failed fix.

    `entry` is the thread, and `duplicate_reference` is its reference to an original thread, if any.
    """
    candidates_by_post = {candidate.post: candidate for candidate in analysis.fix_candidates}
    confirmation_posts = {post for candidate in analysis.fix_candidates for post in candidate.confirmed_by}
    context = _ThreadContext(entry, analysis)
    model_inputs = []
    for post_index, post in enumerate(analysis.posts):
        candidate = candidates_by_post.get(post)
        if candidate is None and post not in confirmation_posts:
            candidate = _build_default_candidate(post, duplicate_reference)
        if candidate is None or candidate.has_failed:
            continue
        party: Party = "owner" if analysis.is_by_owner(post) else "other"
        unigrams, bigrams = _extract_ngrams(post)
        features = {
            **_compute_fix_features(entry, analysis, candidate, party),
            **_compute_text_features(post, unigrams, party),
            **context.compute_features(post_index, party),
        }
        if duplicate_reference and duplicate_reference.post is post:
            features["duplicate reference"] = 1
            features["definite duplicate reference"] = duplicate_reference.is_definite
        model_inputs.append(CandidateFeatures(candidate, features, unigrams.union(bigrams)))
    return model_inputs


def _extract_ngrams(post: Post) -> tuple[frozenset[str], list[str]]:
    """Return the unigrams and bigrams at the start of `post`. "^" marks the start of a sentence."""
    sentences = [segment.normalized_text.split() for segment in post.segments[:_MAX_TERM_SEGMENTS]]
    bigrams = [f"{left} {right}" for tokens in sentences for left, right in pairwise(["^", *tokens])]
    return frozenset().union(*sentences), bigrams


def _build_default_candidate(
    post: Post, duplicate_reference: DuplicateReference | None
) -> FixCandidate | None:
    """Return a candidate for the statements in `post`, since many answers match no phrase.

    Return None if `post` has only questions, requests or failure reports and their program output.
    """
    if duplicate_reference and duplicate_reference.post is post:
        return FixCandidate(post, "explanation", [duplicate_reference.segment_index])
    indexes = [
        index
        for index in find_content_segments(post)
        if post.segments[index].cues.isdisjoint(_NON_ANSWER_CUES)
    ]
    if not indexes:
        return None
    has_sentence = any(post.segments[index].normalized_text for index in indexes)
    if not has_sentence and post.has_any_cue("request", "dismissal", *_NON_ANSWER_CUES):
        return None
    return FixCandidate(post, "explanation", indexes)


def _compute_fix_features(
    entry: Entry, analysis: ThreadAnalysis, candidate: FixCandidate, party: Party
) -> FeatureValues:
    """Return the features that describe the kind, author, segments and confirmations of `candidate`."""
    segments = [candidate.post.segments[index] for index in candidate.segment_indexes]
    normalized_text = candidate.post.join_normalized_text(candidate.segment_indexes)
    char_count = sum(segment.end - segment.start for segment in segments)
    kind = candidate.kind if candidate.cue or candidate.confirmed_by else "reply"
    features: FeatureValues = {
        "candidate": 1,
        f"candidate by {party}": 1,
        "candidate by staff": candidate.post.author in analysis.staff_authors,
        f"kind {kind}": 1,
        f"kind {kind}, {party}": 1,
        f"kind {kind} with details": any(
            placeholder in normalized_text for placeholder in _DETAIL_PLACEHOLDERS
        ),
        f"candidate length, {party}": _scale_length(char_count, _TYPICAL_CANDIDATE_CHARS),
        "candidate is a question": all(
            "question" in segment.cues for segment in segments if segment.normalized_text
        ),
        "candidate starts early": candidate.segment_indexes[0] <= _MAX_EARLY_SEGMENT_INDEX,
        "candidate confirmed": bool(candidate.confirmed_by),
        "candidate confirmed by owner": any(map(analysis.is_by_owner, candidate.confirmed_by)),
    }
    if entry.state == "open" or entry.state_reason == "not_planned":
        features[f"kind {kind}, thread {entry.state_reason or entry.state}"] = 1
    if candidate.cue:
        features[f"trigger cue {candidate.cue}"] = 1
    return features


def _compute_text_features(post: Post, unigrams: frozenset[str], party: Party) -> FeatureValues:
    """Return the features that describe the cues, content and length of `post`."""
    sentences = [segment for segment in post.segments if segment.normalized_text]
    question_count = sum(not segment.cues.isdisjoint(("question", "request")) for segment in sentences)
    return {
        **{f"cue {cue}": 1 for cue in post.cues - {"staff"}},
        f"cue action, {party}": "action" in post.cues,
        **{f"has {placeholder}": 1 for placeholder in PLACEHOLDERS if placeholder in unigrams},
        f"has code block, {party}": post.has_code_segment(),
        "has quote": bool(post.quoted_lines),
        "question ratio": question_count / max(len(sentences), 1),
        f"post length, {party}": _scale_length(len(unigrams), _TYPICAL_POST_UNIGRAMS),
    }


def _compute_thread_features(entry: Entry, post_count: int) -> FeatureValues:
    """Return the features that all candidates share in `entry`, a thread with `post_count` replies."""
    features: FeatureValues = {
        "thread length": math.log(post_count or 1),
        "thread state unknown": entry.state is None,
        "thread open": entry.state == "open",
    }
    if entry.state_reason is not None:
        features[f"thread {entry.state_reason}"] = 1
    tag_text = " ".join(entry.tags).lower()
    for keyword in TAG_KEYWORDS:
        if keyword in tag_text:
            features[f"thread tagged {keyword}"] = 1
    return features


class _ThreadContext:
    """Lookup tables over the posts of a thread, built once so that feature extraction takes linear time."""

    def __init__(self, entry: Entry, analysis: ThreadAnalysis) -> None:
        posts = analysis.posts
        self._posts = posts
        self._title_stems = extract_stems(entry.title)
        self._thread_features = _compute_thread_features(entry, len(posts))
        self._next_owner_indexes = _find_next_owner_indexes(analysis)
        self._seconds_after_close = [
            _compute_elapsed_seconds(entry.closed, post.comment.date) for post in posts
        ]
        self._closing_authors = {
            post.author
            for post, seconds in zip(posts, self._seconds_after_close, strict=True)
            if seconds is not None and abs(seconds) < _CLOSE_WITH_COMMENT_TOLERANCE_SECONDS
        }
        self._first_index_by_author: dict[str | None, int] = {}
        self._last_index_by_author: dict[str | None, int] = {}
        self._last_index_by_party: dict[Party, int] = {}
        self._last_index_by_cue: dict[Cue, int] = {}
        for index, post in enumerate(posts):
            self._first_index_by_author.setdefault(post.author, index)
            self._last_index_by_author[post.author] = index
            self._last_index_by_party["owner" if analysis.is_by_owner(post) else "other"] = index
            for cue in post.cues:
                self._last_index_by_cue[cue] = index

    def compute_features(self, post_index: int, party: Party) -> FeatureValues:
        """Return the features that relate the post at `post_index`, written by `party`, to its thread."""
        post = self._posts[post_index]
        remaining_post_count = len(self._posts) - post_index - 1
        title_overlap = len(self._title_stems & extract_stems(post.text[:_MAX_TITLE_OVERLAP_CHARS]))
        is_first_by_author = self._first_index_by_author[post.author] == post_index
        features: FeatureValues = {
            **self._thread_features,
            "title overlap": min(title_overlap, _MAX_TITLE_OVERLAP_STEMS) / _MAX_TITLE_OVERLAP_STEMS,
            "first post": post_index == 0,
            f"last post, {party}": remaining_post_count == 0,
            f"last post of party, {party}": self._last_index_by_party[party] == post_index,
            "remaining posts": math.log1p(remaining_post_count),
            "author posts again": self._last_index_by_author[post.author] > post_index,
            "author is new": party == "other" and post_index > 0 and is_first_by_author,
            "author closed thread": post.author in self._closing_authors,
        }
        for cue in LATER_POST_CUES:
            if self._last_index_by_cue.get(cue, 0) > post_index:
                features[f"later cue {cue}"] = 1
        seconds = self._seconds_after_close[post_index]
        if seconds is not None:
            features[f"closed with post, {party}"] = abs(seconds) < _CLOSE_WITH_COMMENT_TOLERANCE_SECONDS
            features["closed within a day"] = abs(seconds) < _SECONDS_PER_DAY
            features["closed over a day before"] = seconds >= _SECONDS_PER_DAY
        reply_index = self._next_owner_indexes.get(post_index)
        if party == "other" and reply_index is not None:
            owner_reply = self._posts[reply_index]
            for cue in owner_reply.cues:
                features[f"owner reply cue {cue}"] = 1
            features["owner reply exists"] = 1
            features["owner reply is next"] = reply_index == post_index + 1
            features["owner reply length"] = _scale_length(len(owner_reply.text), _TYPICAL_OWNER_REPLY_CHARS)
        return features


def _find_next_owner_indexes(analysis: ThreadAnalysis) -> dict[int, int]:
    """Map the index of each post in `analysis` to the index of the owner's next post, if there is one."""
    next_owner_indexes: dict[int, int] = {}
    next_owner_index: int | None = None
    for index in reversed(range(len(analysis.posts))):
        if next_owner_index is not None:
            next_owner_indexes[index] = next_owner_index
        if analysis.is_by_owner(analysis.posts[index]):
            next_owner_index = index
    return next_owner_indexes


def _scale_length(length: int, typical_length: int) -> float:
    """Return the scaled log ratio of `length` to `typical_length`.

    The result is clamped to [-1, 1], so that a length feature cannot outweigh the content features.
    """
    return max(-1, min(1, math.log((length + 1) / typical_length) / _LOG_LENGTH_SCALE))


def _compute_elapsed_seconds(start_time: str | None, end_time: str | None) -> float | None:
    """Return the seconds from `start_time` to `end_time`, which are ISO 8601 timestamps.

    Return None if either is missing or invalid, or if only one has a time zone.
    """
    if not start_time or not end_time:
        return None
    try:
        return (datetime.fromisoformat(end_time) - datetime.fromisoformat(start_time)).total_seconds()
    except ValueError, TypeError:
        return None
