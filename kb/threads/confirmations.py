"""Interprets a post that reports success: whether it is conclusive, and which remedy it describes.

The parameters `worked_indexes` and `failed_indexes` are the ascending indexes of the post's segments that
report success and failure.
"""

import re

from kb.threads.posts import Post

_SUCCESS_KEYWORD = re.compile(r"\b(?:worked|works|fixed|solved|resolved|gone|trick)\b")
# For example "`--offline` solved it" and "This fixes it:".
_REMEDY_AS_SUBJECT = re.compile(
    r"(?:CODE|VERSION|\d) (?:and it |\w+ )?(?:solve|fixe|resolve|work|did the)|(?:this|following) .*:$"
)
_BACK_REFERENCE = re.compile(
    r"\b(?:that|this (?:worked|works|did|solved|fixed)|your|suggestion|it (?:does|did|worked))\b"
)
_SOLUTION_ANNOUNCEMENT = re.compile(r"figured (?:it|this) out|found (?:the|a) (?:solution|fix)")
_CONFIRMATION_PHRASE = re.compile(
    r"(?:\w+ ){0,2}(?:, )?(?:that|this|your \w+) (?:\w+ly )?(?:worked|did|solved|fixed|helped)(?!.*:$)"
)
_QUALIFYING_WORD = re.compile(r"\b(?:but|while|whereas|though|although|only|however|before|since|because)\b")
_DETAIL_PLACEHOLDER = re.compile("CODE|VERSION|URL|REF")
# The maximum distance between "it worked" and a segment that describes what was done.
_MAX_ACTION_DISTANCE_SEGMENTS = 6
# The number of segments that count as the opening of a post.
_MAX_OPENING_SEGMENTS = 3


def find_success_segments(post: Post, worked_indexes: list[int], failed_indexes: list[int]) -> list[int]:
    """Return the indexes of the segments of `post` that report the success and describe what was done.

    Only segments near the main one of `worked_indexes`, and after the last of `failed_indexes` that
    precedes it, are included.
    """
    failure_only_indexes = set(failed_indexes) - set(worked_indexes)
    action_indexes = set(post.find_segments("action", "cause", "remedy")) - failure_only_indexes
    if action_indexes:
        action_indexes.update(post.find_segments("advice"))
    for index in worked_indexes:
        if index + 1 < len(post.segments) and _introduces_solution(post, index):
            action_indexes.add(index + 1)
    success_index = next((index for index in worked_indexes if index in action_indexes), worked_indexes[-1])
    last_failure_index = max((index for index in failed_indexes if index < success_index), default=-1)
    return sorted(
        index
        for index in action_indexes.union(worked_indexes)
        if abs(index - success_index) <= _MAX_ACTION_DISTANCE_SEGMENTS and index > last_failure_index
    )


def describes_remedy(post: Post, success_indexes: list[int]) -> bool:
    """Return whether the segments of `post` at `success_indexes` state what solved the problem."""
    if any(_introduces_solution(post, index) for index in success_indexes[:-1]):
        return True
    segments = [post.segments[index] for index in success_indexes]
    return any(
        "action" in segment.cues
        or _REMEDY_AS_SUBJECT.search(segment.normalized_text)
        or ("thanks" not in post.cues and not segment.cues.isdisjoint(("cause", "remedy")))
        for segment in segments
    )


def _introduces_solution(post: Post, index: int) -> bool:
    """Return whether the segment at `index`, such as "Figured it out.", introduces the next segment."""
    is_announcement = bool(_SOLUTION_ANNOUNCEMENT.search(post.segments[index].normalized_text))
    return is_announcement and post.segments[index + 1].kind != "skipped"


def starts_with_confirmation(post: Post, worked_indexes: list[int]) -> bool:
    """Return whether the first of `worked_indexes` opens `post` with a phrase such as "that worked"."""
    first_index = worked_indexes[0]
    if first_index >= _MAX_OPENING_SEGMENTS:
        return False
    return bool(_CONFIRMATION_PHRASE.match(post.segments[first_index].normalized_text))


def has_actionable_detail(post: Post, first_index: int = 0, last_index: int | None = None) -> bool:
    """Return whether `post` has code, a version or a link in a range of its segments.

    The range is from `first_index` to the segment after `last_index`, or to the end if that is None.
    """
    end_index = None if last_index is None else last_index + 2
    return any(
        segment.kind == "code" or _DETAIL_PLACEHOLDER.search(segment.normalized_text)
        for segment in post.segments[first_index:end_index]
    )


def is_self_contained(post: Post, worked_indexes: list[int]) -> bool:
    """Return whether the success that `post` reports at `worked_indexes` is useful without prior advice."""
    normalized_text = post.segments[worked_indexes[0]].normalized_text
    is_verification = "verified" in normalized_text or ("fixed" in normalized_text and "thanks" in post.cues)
    return is_verification or has_actionable_detail(post, worked_indexes[0])


def attributes_success_to(post: Post, worked_indexes: list[int], reply: Post) -> bool:
    """Return whether `post` attributes the success at `worked_indexes` to `reply`.

    "It works again today", for example, attributes the success to nothing.
    """
    success_text = post.join_normalized_text(worked_indexes)
    if "solved" in success_text and not reply.has_any_cue("request", "question", "affected"):
        return True
    return "thanks" in post.cues or post.refers_to_post(reply) or bool(_BACK_REFERENCE.search(success_text))


def is_success_retracted(post: Post, worked_indexes: list[int], failed_indexes: list[int]) -> bool:
    """Return whether the last outcome in `post`, among `worked_indexes` and `failed_indexes`, is a failure.

    "A works, but B still fails" is a failure, and "A failed, but B worked" is a success.
    """
    if not failed_indexes:
        return False
    if failed_indexes[-1] != worked_indexes[-1]:
        return failed_indexes[-1] > worked_indexes[-1]
    last_clause = post.segments[worked_indexes[-1]].normalized_text.rpartition(" but ")[2]
    return not _SUCCESS_KEYWORD.search(last_clause)


def is_qualified(post: Post, index: int) -> bool:
    """Return whether the segment of `post` at `index` limits its statement with a word such as "but"."""
    return bool(_QUALIFYING_WORD.search(post.segments[index].normalized_text))
