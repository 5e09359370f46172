"""Extracts the fix that a single post proposes, and detects implicit confirmations of proposed fixes."""

import re
from dataclasses import dataclass, field
from typing import Literal

from kb.threads.confirmations import find_success_segments, is_qualified
from kb.threads.phrases import Cue
from kb.threads.posts import Post

# "change" is a fix in the product, "self_fix" is what an affected user did to solve the problem, and
# "explanation" says why the problem occurs. These names are part of the feature names in weights.json.
FixKind = Literal["advice", "change", "self_fix", "explanation"]

# In order of precedence: the first cue that yields a candidate determines its kind and its segments.
_KINDS_BY_CUE: dict[Cue, FixKind] = {
    "fixed": "change",
    "implicit_fix": "change",
    "advice": "advice",
    "pending": "change",
    "explanation": "explanation",
    "cause": "explanation",
    "hint": "advice",
}
_SOCIAL_CUES: frozenset[Cue] = frozenset({"thanks", "filler", "request", "staff", "dismissal"})
# Without one of these terms, the owner's "it works again today" describes a transient problem, not a fix.
_PERMANENT_FIX_TERM = re.compile(
    r"VERSION|CHANGE|REF|verified|fix|longer|implemented|\b(?:release|master|main|nightly|latest|version)\b"
)
_OUTPUT_REQUEST = re.compile(r"\b(?:and|then) (?:attach|share|post|paste|send|upload)\b")
# The range around a sentence of advice that is searched for `_OUTPUT_REQUEST`.
_MAX_SEGMENTS_BEFORE_ADVICE = 1
_MAX_SEGMENTS_AFTER_ADVICE = 2
# The maximum distance by which a diagnosis may precede the advice that includes it.
_MAX_DIAGNOSIS_DISTANCE_SEGMENTS = 2
_MIN_CONTENT_TOKENS = 3


@dataclass(slots=True, eq=False)
class FixCandidate:
    """A possible fix, located at `segment_indexes` in `post`, and its outcome in the thread."""

    post: Post
    kind: FixKind
    segment_indexes: list[int]
    # The cue from which the candidate was extracted, or None if it was inferred from context.
    cue: Cue | None = None
    confirmed_by: list[Post] = field(default_factory=list)
    has_failed: bool = False
    # The confirming user's description of what they did, if it adds detail to the advice.
    confirmation_details: FixCandidate | None = None

    @property
    def is_definite(self) -> bool:
        """Return whether it is confirmed or stated as a fix, unlike a hint, a plan or an explanation."""
        return bool(self.confirmed_by) or self.cue in ("fixed", "implicit_fix", "advice")

    @property
    def is_testable(self) -> bool:
        """Return whether a user can try it. An explanation or a planned change cannot fail."""
        if self.kind == "change":
            return self.post.has_any_cue("fixed", "implicit_fix")
        return self.kind != "explanation"


def extract_fix_candidate(post: Post, failed_indexes: list[int], is_by_owner: bool) -> FixCandidate | None:
    """Return the fix that `post` proposes outside the segments at `failed_indexes`, or None.

    `is_by_owner` is whether the author of `post` is the user whose problem is being analyzed.
    """
    for cue, kind in _KINDS_BY_CUE.items():
        indexes = sorted(set(post.find_segments(cue)).difference(failed_indexes))
        if cue == "implicit_fix" and is_by_owner and not _mentions_permanent_fix(post, indexes):
            continue
        if indexes and kind == "advice":
            if not _is_diagnostic_request(post, indexes):
                return FixCandidate(post, kind, _add_advice_context(post, indexes), cue)
        elif indexes:
            # A later failure in the same post contradicts a change, unless the post names that change.
            has_later_failure = bool(failed_indexes) and failed_indexes[-1] > indexes[-1]
            is_contradicted = kind == "change" and cue != "fixed" and has_later_failure
            if not is_contradicted:
                return FixCandidate(post, kind, indexes, cue)
        # Another user's description of what worked for them is also advice.
        if cue == "advice" and post.cues >= {"worked", "action"} and not failed_indexes and not is_by_owner:
            success_indexes = find_success_segments(post, post.find_segments("worked"), failed_indexes)
            return FixCandidate(post, kind, success_indexes, cue)
    return None


def find_content_segments(post: Post) -> list[int]:
    """Return the indexes of the code segments of `post` and of its sentences that are not purely social."""
    indexes = []
    for index, segment in enumerate(post.segments):
        token_count = segment.normalized_text.count(" ") + 1
        if segment.kind == "code" or (
            token_count >= _MIN_CONTENT_TOKENS and segment.cues.isdisjoint(_SOCIAL_CUES)
        ):
            indexes.append(index)
    return indexes


def find_implied_success(post: Post, open_candidates: list[FixCandidate]) -> list[int]:
    """Return the indexes of the segments of `post` that imply success in the context of `open_candidates`.

    These segments lack the "worked" cue, so they count only if the author of `post` has the problem.
    """
    if post.has_any_cue("failed", "question"):
        return []
    kinds = {candidate.kind for candidate in open_candidates}
    fixed_indexes = post.find_segments("implicit_fix") or [
        index for index in post.find_segments("fixed") if "thanks" in post.segments[index].cues
    ]
    if fixed_indexes and "change" in kinds:
        return fixed_indexes
    is_thanking_or_closing = "thanks" in post.cues or "clos" in post.text.lower()
    has_remedy = bool(kinds - {"explanation"}) or "action" in post.cues
    success_indexes = []
    for index in post.find_segments("weak_success", "implicit_fix"):
        if is_qualified(post, index):
            continue
        segment = post.segments[index]
        if (
            (is_thanking_or_closing and has_remedy)
            or segment.normalized_text.startswith(("after ", "once "))
            or segment.cues >= {"implicit_fix", "action"}
        ):
            success_indexes.append(index)
    return success_indexes


def confirms_candidate(post: Post, candidate: FixCandidate) -> bool:
    """Return whether the owner's `post`, which contains or follows `candidate`, reports its success."""
    if post is candidate.post:
        return "user_error" in post.cues and not post.has_any_cue("fixed", "pending")
    if "thanks" in post.cues:
        success_indexes = post.find_segments("worked", "weak_success", "implicit_fix")
    else:
        success_indexes = post.find_segments("worked")
    return any(not is_qualified(post, index) for index in success_indexes)


def _mentions_permanent_fix(post: Post, indexes: list[int]) -> bool:
    return any(_PERMANENT_FIX_TERM.search(post.segments[index].normalized_text) for index in indexes)


def _is_diagnostic_request(post: Post, advice_indexes: list[int]) -> bool:
    """Return whether the advice at `advice_indexes` only collects data: "run this and attach the output"."""
    if len(advice_indexes) != 1 or "remedy" in post.cues:
        return False
    start_index = max(0, advice_indexes[0] - _MAX_SEGMENTS_BEFORE_ADVICE)
    end_index = advice_indexes[0] + _MAX_SEGMENTS_AFTER_ADVICE + 1
    return any(
        "request" in segment.cues and _OUTPUT_REQUEST.search(segment.normalized_text)
        for segment in post.segments[start_index:end_index]
    )


def _add_advice_context(post: Post, advice_indexes: list[int]) -> list[int]:
    """Return `advice_indexes` with the diagnosis that directly precedes them and the hints that follow."""
    first_index = advice_indexes[0]
    diagnosis_indexes = [
        index
        for index in post.find_segments("explanation", "cause")
        if 0 < first_index - index <= _MAX_DIAGNOSIS_DISTANCE_SEGMENTS
    ]
    hint_indexes = [index for index in post.find_segments("hint") if index > first_index]
    return sorted({*diagnosis_indexes, *advice_indexes, *hint_indexes})
