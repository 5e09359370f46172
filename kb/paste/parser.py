"""Parse a pasted error message, log or question into its key lines, failures and stack frames."""

import re

from kb.errors import CasebookError
from kb.paste.classification import FAILURE_SCORE_THRESHOLD, is_conversational
from kb.paste.cleaning import clean_text, join_hard_wrapped_lines
from kb.paste.context import classify_messages
from kb.paste.excerpt import select_excerpt, validate_line_count
from kb.paste.failures import Failure, build_deduplication_key, find_failures
from kb.paste.messages import LogMessage, parse_log_messages
from kb.paste.models import Line, Paste
from kb.paste.stacks import StackTrace, find_stack_traces, select_stack_trace_patterns
from kb.text.redaction import redact_secrets

MAX_PASTE_BYTES = 32 * 1024 * 1024
_MAX_KEY_LINES = 10
_MAX_FAILURES = 5

# A paste is binary if the unprintable characters in its first characters exceed both thresholds.
_BINARY_SAMPLE_CHARS = 8000
_UNPRINTABLE_COUNT_THRESHOLD = 2
_UNPRINTABLE_PERCENT_THRESHOLD = 10

# A paste with more messages is treated as a log, unless nearly all of it consists of sentences.
_MAX_QUESTION_MESSAGES = 40
# The fraction of characters in sentences above which a paste is prose.
_PROSE_RATIO_THRESHOLD = 0.6
_LONG_PROSE_RATIO_THRESHOLD = 0.8
# With fewer messages, a paste that contains a low-scoring error is treated as that error.
_MIN_PROSE_WITH_ERROR_MESSAGES = 3

# Limits for the lines that represent a paste without an error. Lines of three or more words are preferred.
_MAX_PLAIN_LINES = 5
_PLAIN_LINE_WEIGHT = 0.1
_MIN_PHRASE_SPACES = 2
_MAX_FALLBACK_MESSAGE_CHARS = 200

# A stack trace belongs to an error if their distance in messages is below the threshold. The penalty is
# added if the trace is not on the side of the error where its format prints it.
_TRACE_DISTANCE_THRESHOLD = 40
_WRONG_SIDE_PENALTY = 20

# Limits for `Paste.text`.
_MAX_TEXT_CHARS = 16_000
_MAX_CONTEXT_MESSAGES = 120
_MAX_VERSION_MESSAGES = 12
_MAX_VERSION_MESSAGE_CHARS = 199

_UNPRINTABLE_PATTERN = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_VERSION_PATTERN = re.compile(r"(?:[a-z] +v?|==|[a-z]-|n: ?)\d+\.\d+\.\d|ersion \d+\.\d")
_SENTENCE_PATTERN = re.compile(r"[^\W\d_][^\s:=/]*(?: [^\s=]*[^\s:=]){4}|[^\x00-\x7f]{4}")


def parse_paste(text: str) -> Paste:
    """Parse `text` into a Paste, with credentials redacted.

    Raise CasebookError if `text` is empty, binary or too large.
    """
    _validate_input(text)
    text = clean_text(text)
    validate_line_count(text)
    text = redact_secrets(join_hard_wrapped_lines(text))
    messages = parse_log_messages(select_excerpt(text)) or [_build_fallback_message(text)]
    patterns = select_stack_trace_patterns("\n".join([message.text for message in messages]))
    traces = find_stack_traces(messages, patterns)
    classify_messages(messages, patterns)
    is_prose = not traces and _is_prose(messages)
    has_error = any(message.role not in ("plain", "detail") for message in messages)
    if is_prose or not has_error:
        return _build_plain_paste(messages, traces, is_prose)
    return _build_error_paste(messages, traces)


def _build_plain_paste(messages: list[LogMessage], traces: list[StackTrace], is_prose: bool) -> Paste:
    """Return the Paste for `messages` that are prose or have no error, with the first of `traces`."""
    lines = _select_plain_lines(messages, is_prose)
    return Paste(
        text=_build_text(messages, [len(messages) - 1]),
        lines=lines,
        failures=(lines,),
        frames=traces[0].get_frames() if traces else (),
        is_prose=is_prose,
    )


def _build_error_paste(messages: list[LogMessage], traces: list[StackTrace]) -> Paste:
    """Return the Paste for `messages` that contain an error, with the nearest of `traces`."""
    failures = find_failures(messages)[:_MAX_FAILURES]
    failure_lines = [item for failure in failures for item in failure.lines]
    key_lines = sorted(failure_lines, key=lambda item: -item.line.weight)[:_MAX_KEY_LINES]
    lines = [item.line for item in key_lines]
    is_log = len(messages) > _MAX_QUESTION_MESSAGES
    if is_log and not any(message.has_label and message.role == "cause" for message in messages):
        # A program that does not label its errors usually prints the reason just before it exits.
        key_texts = {line.text for line in lines}
        lines += [
            line for line in _select_plain_lines(messages, is_prose=False) if line.text not in key_texts
        ]
    return Paste(
        text=_build_text(messages, [item.message_index for item in key_lines]),
        lines=tuple(lines[:_MAX_KEY_LINES]),
        failures=tuple(tuple(item.line for item in failure.lines[:_MAX_KEY_LINES]) for failure in failures),
        frames=_find_failure_frames(traces, failures[0]),
        is_prose=False,
    )


def _validate_input(text: str) -> None:
    """Raise CasebookError if `text` exceeds MAX_PASTE_BYTES or is binary data."""
    if len(text) > MAX_PASTE_BYTES or len(text.encode(errors="replace")) > MAX_PASTE_BYTES:
        raise CasebookError(
            f"The paste is over {MAX_PASTE_BYTES >> 20} MiB. Send the part of the log around the error."
        )
    sample = text[:_BINARY_SAMPLE_CHARS]
    max_unprintable = max(_UNPRINTABLE_COUNT_THRESHOLD, len(sample) * _UNPRINTABLE_PERCENT_THRESHOLD / 100)
    if len(_UNPRINTABLE_PATTERN.findall(sample)) > max_unprintable:
        raise CasebookError(
            "The paste is binary data, not text. Unpack or convert it, or paste the error message."
        )


def _build_fallback_message(text: str) -> LogMessage:
    """Return the first non-blank line of a `text` that consists only of log prefixes or progress bars."""
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            return LogMessage(line_number, line.strip()[:_MAX_FALLBACK_MESSAGE_CHARS])
    raise CasebookError("The paste is empty. Paste an error message or a log, or ask a question.")


def _is_prose(messages: list[LogMessage]) -> bool:
    """Return whether the classified `messages` are natural language instead of program output."""
    if any(
        message.has_label or (message.role == "cause" and (message.is_logged or message.extracted_text))
        for message in messages
    ):
        return False
    errors = [message for message in messages if message.role in ("cause", "wrapper")]
    confident_errors = [error for error in errors if error.score >= FAILURE_SCORE_THRESHOLD]
    if any(not _SENTENCE_PATTERN.match(error.text) for error in confident_errors):
        return False
    total_chars = sum(len(message.text) for message in messages)
    if (
        len(messages) > _MAX_QUESTION_MESSAGES
        and _count_sentence_chars(messages) < total_chars * _LONG_PROSE_RATIO_THRESHOLD
    ):
        return False
    if any(map(is_conversational, messages)):
        error_chars = sum(len(error.text) for error in errors)
        logged_count = sum(message.is_logged for message in messages)
        return error_chars < total_chars / 2 and logged_count <= len(messages) / 2
    if errors and (confident_errors or len(messages) < _MIN_PROSE_WITH_ERROR_MESSAGES):
        return False
    if _count_sentence_chars(messages) > total_chars * _PROSE_RATIO_THRESHOLD:
        return True
    return len(messages) == 1 and not messages[0].is_logged and ": " not in messages[0].text


def _count_sentence_chars(messages: list[LogMessage]) -> int:
    return sum(
        len(message.text)
        for message in messages
        if not message.is_logged and _SENTENCE_PATTERN.match(message.text)
    )


def _select_plain_lines(messages: list[LogMessage], is_prose: bool) -> tuple[Line, ...]:
    """Return lines from the start of `messages` if `is_prose`, otherwise from the end, scored ones first."""
    ordered_messages = messages if is_prose else reversed(messages)
    candidates = [message for message in ordered_messages if message.text][:_MAX_QUESTION_MESSAGES]
    candidates.sort(
        key=lambda message: (
            message.is_in_stack_trace,
            not message.score,
            message.text.count(" ") < _MIN_PHRASE_SPACES,
        )
    )
    lines_by_key: dict[str, Line] = {}
    for message in candidates:
        line = Line(message.line_number, message.text, "plain", _PLAIN_LINE_WEIGHT)
        lines_by_key.setdefault(build_deduplication_key(message.text), line)
        if len(lines_by_key) == _MAX_PLAIN_LINES:
            break
    return tuple(lines_by_key.values())


def _find_failure_frames(traces: list[StackTrace], failure: Failure) -> tuple[str, ...]:
    """Return the frames of the trace in `traces` that is nearest to the top-ranked line of `failure`.

    If no trace is within _TRACE_DISTANCE_THRESHOLD of that line, try the following lines.
    """
    named_traces = [trace for trace in traces if trace.function_names]
    if not named_traces:
        return ()
    for item in failure.lines[:_MAX_KEY_LINES]:
        distances = [_compute_trace_distance(trace, item.message_index) for trace in named_traces]
        min_distance = min(distances)
        if min_distance < _TRACE_DISTANCE_THRESHOLD:
            return named_traces[distances.index(min_distance)].get_frames()
    return ()


def _compute_trace_distance(trace: StackTrace, error_index: int) -> int:
    """Return the distance in messages between `trace` and the error at `error_index`, with any penalty."""
    # A trace that lists the innermost frame first follows its error. Other traces precede it.
    if trace.trace_format.is_innermost_first:
        distance = trace.first_index - error_index
    else:
        distance = error_index - trace.last_index
    if distance > 0:
        return distance
    return _WRONG_SIDE_PENALTY + min(
        abs(trace.first_index - error_index), abs(trace.last_index - error_index)
    )


def _build_text(messages: list[LogMessage], key_indexes: list[int]) -> str:
    """Return the distinct `messages` in order, joined by line breaks.

    If they exceed _MAX_TEXT_CHARS, keep those at `key_indexes`, some that state versions, and those nearest
    to `key_indexes`.
    """
    first_index_by_text: dict[str, int] = {}
    for index, message in enumerate(messages):
        if message.text:
            first_index_by_text.setdefault(message.text, index)
    if sum(map(len, first_index_by_text)) + len(first_index_by_text) <= _MAX_TEXT_CHARS:
        return "\n".join(first_index_by_text)
    version_indexes = [
        index
        for text, index in first_index_by_text.items()
        if len(text) <= _MAX_VERSION_MESSAGE_CHARS and _VERSION_PATTERN.search(text)
    ]
    context_indexes = [
        index + offset
        for distance in range(_MAX_CONTEXT_MESSAGES)
        for index in key_indexes
        for offset in (-distance, distance)
    ]
    selected_index_by_text: dict[str, int] = {}
    remaining_chars = _MAX_TEXT_CHARS
    for index in key_indexes + version_indexes[:_MAX_VERSION_MESSAGES] + context_indexes:
        if not 0 <= index < len(messages):
            continue
        text = messages[index].text
        if text and text not in selected_index_by_text:
            remaining_chars -= len(text) + 1
            if remaining_chars < 0:
                break
            selected_index_by_text[text] = index
    return "\n".join(sorted(selected_index_by_text, key=selected_index_by_text.__getitem__))
