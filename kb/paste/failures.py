"""Group classified log messages into failures, and rank the failures and their lines by weight."""

import re
from dataclasses import dataclass, field

from kb.paste.classification import DEMOTED_ERROR_SCORE, FAILURE_SCORE_THRESHOLD, VAGUE_ERROR_SCORE
from kb.paste.messages import LogMessage
from kb.paste.models import Line

# This many plain lines or seconds between two errors indicate that the program continued after the first.
_GAP_LINES_THRESHOLD = 15
_GAP_SECONDS_THRESHOLD = 120
# A larger step between line numbers means that the excerpt omitted lines, which count as plain lines.
_OMITTED_LINES_THRESHOLD = 4
# At this distance before the last error, the distance factor is halfway between 1 and its minimum.
_HALF_DECAY_DISTANCE_LINES = 60
_MIN_DISTANCE_FACTOR = 0.35
# Each subsequent error in a cascade is less likely to be the root cause.
_CASCADE_DECAY = 0.97
_MIN_CASCADE_FACTOR = 0.75
# Applied to a cluster that has no explicit failure, if the paste has one elsewhere.
_UNCONFIRMED_FACTOR = 0.65
_MAX_DEDUPLICATION_KEY_CHARS = 130
# A Unix program prefixes an error with its name instead of a label: `sh: 1: make: not found`.
_UNIX_ERROR_PATTERN = re.compile(r"[a-z/.-][\w/.+-]*: [^:]+: \S")
_NUMBER_PATTERN = re.compile(r"\d[\da-fx]*")


def build_deduplication_key(text: str) -> str:
    """Return the start of `text` with its numbers normalized, so that repetitions have the same key.

    The end of a long line is ignored, because output from another process may be interleaved there.
    """
    return _NUMBER_PATTERN.sub("0", text)[:_MAX_DEDUPLICATION_KEY_CHARS]


@dataclass(slots=True)
class IndexedLine:
    """Pair a weighted `line` with the index of the LogMessage that it was built from."""

    line: Line
    message_index: int


@dataclass(slots=True)
class Failure:
    """Group the lines of related errors, highest weight first."""

    lines: list[IndexedLine] = field(default_factory=list)


def find_failures(messages: list[LogMessage]) -> list[Failure]:
    """Return the independent failures in the classified `messages`, highest weight first.

    Warnings and hints that belong to no failure are added to the first one.
    """
    explicit_line_numbers = [message.line_number for message in messages if _is_explicit_failure(message)]
    failures: list[Failure] = []
    unassigned = Failure()
    # A repeated message merges its clusters into one failure, and is weighted at its last occurrence.
    failures_by_key: dict[str, Failure] = {}
    for cluster in reversed(_cluster_messages(messages)):
        is_confirmed = not explicit_line_numbers or any(
            _is_explicit_failure(messages[index]) for index in cluster
        )
        # A labelled error decays with its distance to the last error, and others with that to the last line.
        if explicit_line_numbers and any(messages[index].has_label for index in cluster):
            end_line_number = explicit_line_numbers[-1]
        else:
            end_line_number = messages[-1].line_number
        lines_by_key = _compute_line_weights(messages, cluster, end_line_number, is_confirmed)
        error_keys = [
            key
            for key, item in lines_by_key.items()
            if _can_form_failure(messages[item.message_index], is_confirmed)
        ]
        failure = next((failures_by_key[key] for key in error_keys if key in failures_by_key), None)
        if not error_keys:
            failure = unassigned
        elif failure is None:
            failure = Failure()
            failures.append(failure)
        for key, item in lines_by_key.items():
            if key not in failures_by_key:
                failures_by_key[key] = failure
                failure.lines.append(item)
    failures.sort(key=lambda failure: -max(item.line.weight for item in failure.lines))
    if unassigned.lines:
        failures = failures or [Failure()]
        failures[0].lines += unassigned.lines
    for failure in failures:
        failure.lines.sort(key=lambda item: (-item.line.weight, item.message_index))
    return failures


def _is_explicit_failure(message: LogMessage) -> bool:
    """Return whether `message` states explicitly that something failed."""
    return message.role == "wrapper" or (
        message.role == "cause" and (message.has_label or message.has_failure_word)
    )


def _can_form_failure(message: LogMessage, is_confirmed: bool) -> bool:
    """Return whether `message` can form a separate failure. `is_confirmed` describes its cluster."""
    min_score = VAGUE_ERROR_SCORE if message.has_label else FAILURE_SCORE_THRESHOLD
    is_error = message.role == "cause" and message.score >= min_score
    return is_error and (is_confirmed or _UNIX_ERROR_PATTERN.match(message.text) is not None)


def _cluster_messages(messages: list[LogMessage]) -> list[list[int]]:
    """Return the indexes of the `messages` that are not plain, split at each long gap in lines or time."""
    clusters: list[list[int]] = []
    gap_lines = 0
    previous_line_number = 0
    last_error_seconds: int | None = None
    for index, message in enumerate(messages):
        if message.line_number - previous_line_number > _OMITTED_LINES_THRESHOLD:
            gap_lines += message.line_number - previous_line_number - 1
        previous_line_number = message.line_number
        if message.role == "plain":
            if not message.is_in_stack_trace and (not message.indent or message.is_logged):
                gap_lines += 1
            continue
        has_time_gap = (
            message.role == "cause"
            and last_error_seconds is not None
            and message.time_seconds is not None
            and abs(message.time_seconds - last_error_seconds) >= _GAP_SECONDS_THRESHOLD
        )
        if not clusters or (not message.is_chained and (gap_lines >= _GAP_LINES_THRESHOLD or has_time_gap)):
            clusters.append([])
            gap_lines = 0
            last_error_seconds = None
        clusters[-1].append(index)
        if message.role in ("cause", "wrapper"):
            gap_lines = 0
            if message.time_seconds is not None:
                last_error_seconds = message.time_seconds
    return clusters


def _compute_line_weights(
    messages: list[LogMessage], cluster: list[int], end_line_number: int, is_confirmed: bool
) -> dict[str, IndexedLine]:
    """Return a weighted line for each distinct message in `cluster`, by deduplication key.

    `cluster` contains indexes into `messages`. Weights decay with its distance to `end_line_number`, and are
    reduced unless `is_confirmed`.
    """
    distance = max(0, end_line_number - messages[cluster[-1]].line_number)
    distance_factor = _MIN_DISTANCE_FACTOR + (1 - _MIN_DISTANCE_FACTOR) * _HALF_DECAY_DISTANCE_LINES / (
        _HALF_DECAY_DISTANCE_LINES + distance
    )
    confirmation_factor = 1.0 if is_confirmed else _UNCONFIRMED_FACTOR
    has_reason = any(
        messages[index].role == "cause" and messages[index].score > VAGUE_ERROR_SCORE for index in cluster
    )
    lines_by_key: dict[str, IndexedLine] = {}
    cascade_factor = 1.0
    for index in cluster:
        message = messages[index]
        text = message.extracted_text or message.text
        key = build_deduplication_key(text)
        if key in lines_by_key:
            continue
        role = message.role
        score = message.score
        if role == "cause" and score == VAGUE_ERROR_SCORE and has_reason:
            role = "wrapper"
            score = DEMOTED_ERROR_SCORE
        elif role == "cause":
            score *= cascade_factor
            if message.score >= FAILURE_SCORE_THRESHOLD:
                cascade_factor = max(_MIN_CASCADE_FACTOR, cascade_factor * _CASCADE_DECAY)
        weight = round(score * distance_factor * confirmation_factor, 3)
        lines_by_key[key] = IndexedLine(Line(message.line_number, text, role, weight), index)
    return lines_by_key
