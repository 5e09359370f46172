"""Expands selected segments of a post to a quotable span that includes their conditions and commands."""

import re

from kb.threads.phrases import Cue
from kb.threads.posts import Post, Segment

# About one screen of text. A span always ends at a segment boundary, so a command is never truncated.
_MAX_SPAN_CHARS = 1400
# A code block that a sentence introduces is the remedy itself, so it has a higher limit.
_MAX_CODE_SPAN_CHARS = 4000
# The maximum number of segments between two selected segments of the same span.
_MAX_GAP_SEGMENTS = 6
# Limits on the context that is added before the first selected segment.
_MAX_PRECEDING_SEGMENTS = 8
_MAX_PRECEDING_SENTENCES = 2

_SOCIAL_CUES: frozenset[Cue] = frozenset({"thanks", "filler", "request", "question", "staff", "dismissal"})
_INFORMATIVE_CUES: frozenset[Cue] = frozenset(
    {"advice", "hint", "worked", "fixed", "implicit_fix", "action", "cause", "explanation", "duplicate"}
)
_LIST_ITEM_MARKER = re.compile(r"(?:[-*+]|\d{1,2}[.)]) ")
_CONTINUATION_WORD = re.compile(
    r"(?:\d )?(?:then|and|or|next|after|afterwards|finally|note|but|only|if|this only|otherwise|also|to)\b"
)
# A warning or a restriction on where the remedy applies. It is included even from the next paragraph.
_CAVEAT_PHRASE = re.compile(
    r"^(?:this|that|it) (?:\w+ ){0,3}only\b|\b(?:be aware|beware|warning|caveat|keep in mind|be careful)\b"
)
_PRECONDITION_PHRASE = re.compile(r"(?:only|if|on|for|when|with|in case|assuming)\b|.*\bonly\b")


def extract_span(post: Post, segment_indexes: list[int]) -> str:
    """Return the verbatim text of `post` around `segment_indexes`.

    The span contains the first of `segment_indexes`, the later ones that are near it, and the adjacent
    segments that are needed to apply them.
    """
    segments = post.segments
    first_index = segment_indexes[0]
    last_index = _find_last_nearby_index(post, segment_indexes)
    while last_index + 1 < len(segments) and _should_include_next(post, first_index, last_index):
        last_index += 1
    min_index = max(0, first_index - _MAX_PRECEDING_SEGMENTS)
    sentence_count = 0
    while (
        first_index > min_index
        and sentence_count < _MAX_PRECEDING_SENTENCES
        and _should_include_previous(post, first_index, last_index)
    ):
        first_index -= 1
        if segments[first_index].kind == "sentence":
            sentence_count += 1
    span = post.text[segments[first_index].start : segments[last_index].end]
    return span.removeprefix("<pre>").removesuffix("</pre>").strip()


def _find_last_nearby_index(post: Post, segment_indexes: list[int]) -> int:
    """Return the last of `segment_indexes` that fits in one span with all those before it."""
    last_index = segment_indexes[0]
    span_start = post.segments[last_index].start
    for index in segment_indexes[1:]:
        gap_segments = post.segments[last_index + 1 : index]
        if len(gap_segments) > _MAX_GAP_SEGMENTS:
            break
        if any(segment.kind == "skipped" for segment in gap_segments):
            break
        if post.segments[index].end - span_start > _MAX_SPAN_CHARS:
            break
        last_index = index
    return last_index


def _is_noise(segment: Segment) -> bool:
    """Return whether `segment` is skipped text, empty, only an @mention or purely social."""
    if segment.kind != "sentence":
        return segment.kind == "skipped"
    if segment.normalized_text in ("", "NAME"):
        return True
    return not segment.cues.isdisjoint(_SOCIAL_CUES) and segment.cues.isdisjoint(_INFORMATIVE_CUES)


def _is_same_paragraph(post: Post, earlier: Segment, later: Segment) -> bool:
    return post.text.count("\n", earlier.end, later.start) < 2


def _should_include_next(post: Post, first_index: int, last_index: int) -> bool:
    """Return whether the span from `first_index` to `last_index` should include the next segment."""
    last_segment = post.segments[last_index]
    next_segment = post.segments[last_index + 1]
    span_chars = next_segment.end - post.segments[first_index].start
    is_introduced = last_segment.normalized_text.endswith(":") and next_segment.kind != "skipped"
    if _is_noise(next_segment) and not is_introduced:
        return False
    if next_segment.kind == "code":
        max_chars = _MAX_CODE_SPAN_CHARS if is_introduced or last_index == first_index else _MAX_SPAN_CHARS
        return span_chars <= max_chars
    if span_chars > _MAX_SPAN_CHARS:
        return False
    return bool(
        (last_segment.kind == "sentence" and _is_same_paragraph(post, last_segment, next_segment))
        or is_introduced
        or next_segment.normalized_text == "URL"
        or _LIST_ITEM_MARKER.match(post.text, next_segment.start)
        or _CONTINUATION_WORD.match(next_segment.normalized_text)
        or (last_segment.kind == "code" and "worked" in next_segment.cues)
        or _CAVEAT_PHRASE.search(next_segment.normalized_text)
    )


def _should_include_previous(post: Post, first_index: int, last_index: int) -> bool:
    """Return whether the span from `first_index` to `last_index` should include the previous segment."""
    previous_segment = post.segments[first_index - 1]
    first_segment = post.segments[first_index]
    span_chars = post.segments[last_index].end - previous_segment.start
    if _is_noise(previous_segment) or span_chars > _MAX_SPAN_CHARS or "failed" in previous_segment.cues:
        return False
    if first_segment.kind == "code":
        return True
    if previous_segment.kind == "code":
        # A sentence depends on the preceding code block if it starts in lower case or refers to the block.
        starts_in_lower_case = post.text[first_segment.start].islower()
        return starts_in_lower_case or first_segment.normalized_text.startswith(("this ", "that ", "and "))
    return (
        _is_same_paragraph(post, previous_segment, first_segment)
        or previous_segment.normalized_text.endswith(":")
        or bool(_PRECONDITION_PHRASE.match(previous_segment.normalized_text))
    )
