"""Declares the features of the resolution model.

Both the extracted features and the loaded weights are validated against `FEATURE_NAMES`. A feature that is
renamed in only one of them therefore raises an error instead of being scored with a weight of zero.
"""

from collections.abc import Iterator, Set
from typing import Literal, get_args

from kb.entries import StateReason
from kb.threads.cues import PLACEHOLDERS
from kb.threads.fix_candidates import FixKind
from kb.threads.phrases import Cue

# Whether the author of a post is the user who has the problem.
Party = Literal["owner", "other"]

# The cues for which a feature records that they occur in a later post.
LATER_POST_CUES: tuple[Cue, ...] = (
    "advice",
    "worked",
    "failed",
    "fixed",
    "implicit_fix",
    "pending",
    "request",
    "dismissal",
)
# The substrings for which a feature records that they occur in the tags of the thread.
TAG_KEYWORDS = ("question", "bug", "enhancement", "duplicate")

_STATIC_FEATURE_NAMES = (
    "author closed thread",
    "author is new",
    "author posts again",
    "candidate",
    "candidate by staff",
    "candidate confirmed",
    "candidate confirmed by owner",
    "candidate is a question",
    "candidate starts early",
    "closed over a day before",
    "closed within a day",
    "definite duplicate reference",
    "duplicate reference",
    "first post",
    "has quote",
    "owner reply exists",
    "owner reply is next",
    "owner reply length",
    "question ratio",
    "remaining posts",
    "thread length",
    "thread state unknown",
    "title overlap",
    "wording",
)


def _generate_feature_names() -> Iterator[str]:
    """Yield the static feature names and every combination of the parameterized ones."""
    parties = get_args(Party)
    states = ("open", *get_args(StateReason))
    yield from _STATIC_FEATURE_NAMES
    for party in parties:
        yield f"candidate by {party}"
        yield f"candidate length, {party}"
        yield f"closed with post, {party}"
        yield f"cue action, {party}"
        yield f"has code block, {party}"
        yield f"last post, {party}"
        yield f"last post of party, {party}"
        yield f"post length, {party}"
    for kind in (*get_args(FixKind), "reply"):
        yield f"kind {kind}"
        yield f"kind {kind} with details"
        yield from (f"kind {kind}, {party}" for party in parties)
        yield from (f"kind {kind}, thread {state}" for state in states)
    for cue in get_args(Cue):
        yield f"cue {cue}"
        yield f"owner reply cue {cue}"
        yield f"trigger cue {cue}"
    yield from (f"later cue {cue}" for cue in LATER_POST_CUES)
    yield from (f"has {placeholder}" for placeholder in PLACEHOLDERS)
    yield from (f"thread {state}" for state in states)
    yield from (f"thread tagged {keyword}" for keyword in TAG_KEYWORDS)


FEATURE_NAMES = frozenset(_generate_feature_names())


def validate_feature_names(names: Set[str], origin: str) -> None:
    """Raise ValueError if any of `names` is not in `FEATURE_NAMES`. `origin` says where they come from."""
    if not FEATURE_NAMES.issuperset(names):
        raise ValueError(
            f"Unknown feature names in {origin}: {sorted(set(names) - FEATURE_NAMES)}. "
            "Correct them, or declare them in kb/threads/feature_names.py and fit the weights again."
        )
