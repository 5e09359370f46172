"""Classify a sequence of log messages, then adjust each classification from the adjacent messages."""

import re

from kb.paste.classification import (
    DEMOTED_ERROR_SCORE,
    FAILURE_SCORE_THRESHOLD,
    LABELLED_ERROR_SCORE,
    classify_message,
    is_conversational,
)
from kb.paste.keywords import FAILURE_CUE, find_cues_by_line, find_line_cues
from kb.paste.messages import MAX_MESSAGE_CHARS, LogMessage
from kb.paste.stacks import StackTracePatterns

# The maximum distance from a "Caused by" message back to the error that it explains.
_MAX_CHAIN_DISTANCE_MESSAGES = 120
_ROOT_CAUSE_SCORE = 0.95
# Applied to an error that was raised while another was being handled.
_SECONDARY_ERROR_FACTOR = 0.9

_MAX_CONTINUATION_MESSAGES = 3
_MAX_CONTINUATION_DISTANCE_LINES = 2
# The minimum score of the message that follows a labelled error ending in a colon.
_MIN_LABELLED_CONTINUATION_SCORE = 0.8
# Applied to an error that ends in a colon, so that the following message ranks above it.
_INTRODUCING_ERROR_FACTOR = 0.9
# The fraction of an error's score that an indented continuation receives.
_DETAIL_FACTOR = 0.45
# A quoted message or an indented continuation needs three words.
_MIN_PHRASE_SPACES = 2

# Only a line within these lengths is considered to be word-wrapped.
_MIN_WRAPPED_LINE_CHARS = 55
_MAX_WRAPPED_LINE_CHARS = 200
# Indentation indicates word wrapping only after a line with at least this many spaces.
_MIN_WRAPPED_LINE_SPACES = 6

_CJK_RANGES = "\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af\uff00-\uffef"
# Program output inside a sentence: in quotes, between CJK words, or from an error label to the line's end.
_EMBEDDED_OUTPUT_PATTERN = re.compile(
    rf"`([^`]+)`|(?<!\w)\"([^\"]{{12,}})\"|“([^”“]{{12,}})”|(?<=[{_CJK_RANGES}])([ -~]{{12,}})"
    r"|(?<= )((?:[\w.]{1,80}(?:Error|Exception)|error(?:\[\w+\])?|ERROR|fatal|panic): .{6,})"
)
_CJK_START_PATTERN = re.compile(rf"[^:\]]{{0,20}}[{_CJK_RANGES}]")
_MID_SENTENCE_PATTERN = re.compile(r"(?!at |from |in )[a-z]+(?:[ ,](?![=(])|\.$)")
_INCOMPLETE_SENTENCE_SUFFIXES = (
    ",",
    *(
        f" {word}"
        for word in re.findall(r"\w+", "the a an to of in for and or is are be with that not by from")
    ),
)
# The text after this pattern is a suggested command, not a continuation of the error.
_ADVICE_INTRODUCTION_PATTERN = re.compile(
    r"\b(?:to (?:add|fix|install|update|upgrade)(?: it| this)?|run|try|running|use):$"
)
# A separator line, or a compiler's source excerpt or location marker.
_DECORATION_PATTERN = re.compile(r"[\W\d_]*$|(?:\d+ +)?\||--> ")


def classify_messages(messages: list[LogMessage], patterns: StackTracePatterns) -> None:
    """Set the role and the score of all `messages`. `patterns` identifies chained errors."""
    _join_word_wrapped_messages(messages)
    cues_by_index = find_cues_by_line("\n".join([message.text for message in messages]))
    for index, message in enumerate(messages):
        if message.is_in_stack_trace:
            continue
        if message.has_label:
            _classify_exception(message, cues_by_index.get(index, 0))
        elif index not in cues_by_index:
            classify_message(message, 0)
        elif not _classify_embedded_output(message):
            classify_message(message, cues_by_index[index])
    for index, message in enumerate(messages):
        if message.role in ("cause", "wrapper") and (
            message.has_label or message.score >= FAILURE_SCORE_THRESHOLD
        ):
            _classify_continuation(messages, index)
        elif message.role == "warning" and message.text.endswith("Warning:") and index + 1 < len(messages):
            # The text of a Python warning often starts on the next line.
            message.extracted_text = messages[index + 1].text
    _resolve_error_chains(messages, patterns)


def _classify_exception(message: LogMessage, cues: int) -> None:
    """Classify `message`, which ends a traceback, as a labelled error even if it has no `cues`."""
    classify_message(message, cues | FAILURE_CUE)
    if message.role not in ("wrapper", "warning") and not message.has_label:
        message.role = "cause"
        message.score = LABELLED_ERROR_SCORE
    message.has_label = True


def _classify_embedded_output(message: LogMessage) -> bool:
    """Classify `message` by the error that it quotes. Return False unless it is prose that quotes one."""
    text = message.text
    if not (is_conversational(message) or (not text.isascii() and _CJK_START_PATTERN.match(text))):
        return False
    for match in _EMBEDDED_OUTPUT_PATTERN.finditer(text):
        quoted = LogMessage(message.line_number, match[match.lastindex or 0].strip(), is_logged=True)
        if quoted.text.count(" ") < _MIN_PHRASE_SPACES:
            continue
        classify_message(quoted, find_line_cues(quoted.text))
        if quoted.role in ("cause", "wrapper", "warning"):
            message.extracted_text = quoted.text
            message.role = quoted.role
            message.score = quoted.score
            message.has_label = quoted.has_label
            return True
    return False


def _classify_continuation(messages: list[LogMessage], error_index: int) -> None:
    """Reclassify the `messages` that continue the error at `error_index`, after a colon or by indentation."""
    error = messages[error_index]
    previous = error
    for message in messages[error_index + 1 : error_index + 1 + _MAX_CONTINUATION_MESSAGES]:
        if not message.text:
            continue
        if (
            message.is_in_stack_trace
            or message.has_label
            or message.line_number - previous.line_number > _MAX_CONTINUATION_DISTANCE_LINES
            or _DECORATION_PATTERN.match(message.text)
        ):
            return
        is_introduced = previous.text.endswith(":") and not _ADVICE_INTRODUCTION_PATTERN.search(previous.text)
        if is_introduced and message.role != "wrapper" and not is_conversational(message):
            min_score = _MIN_LABELLED_CONTINUATION_SCORE if error.has_label else 0
            message.role = "cause"
            message.score = max(message.score, error.score, min_score)
            message.is_logged = True
            if error.role == "cause":
                error.score *= _INTRODUCING_ERROR_FACTOR
        elif message.indent <= error.indent:
            return
        elif message.role in ("plain", "detail") and message.text.count(" ") >= _MIN_PHRASE_SPACES:
            message.role = "detail"
            message.score = max(message.score, error.score * _DETAIL_FACTOR)
        previous = message


def _join_word_wrapped_messages(messages: list[LogMessage]) -> None:
    """Join the `messages` that were wrapped at a word boundary. Continuation messages become empty."""
    first_index = 0
    previous_text = ""
    for index, message in enumerate(messages):
        if (
            _MIN_WRAPPED_LINE_CHARS <= len(previous_text) <= _MAX_WRAPPED_LINE_CHARS
            and message.line_number == messages[index - 1].line_number + 1
            and _is_wrapped_continuation(message, messages[first_index], previous_text)
        ):
            previous_text = message.text
            messages[first_index].text += f" {message.text}"
            message.text = ""
            # This flag excludes the empty message from classification.
            message.is_in_stack_trace = True
        else:
            first_index = index
            previous_text = message.text


def _is_wrapped_continuation(message: LogMessage, first_message: LogMessage, previous_text: str) -> bool:
    """Return whether `message` continues `first_message`, whose last line so far is `previous_text`."""
    if message.is_in_stack_trace or first_message.is_in_stack_trace or message.is_logged:
        return False
    if previous_text.endswith((".", ":", ";", "!", "{")):
        return False
    is_incomplete = previous_text.endswith(_INCOMPLETE_SENTENCE_SUFFIXES) or (
        message.indent > first_message.indent and previous_text.count(" ") >= _MIN_WRAPPED_LINE_SPACES
    )
    return (
        is_incomplete
        and _MID_SENTENCE_PATTERN.match(message.text) is not None
        and len(first_message.text) + len(message.text) < MAX_MESSAGE_CHARS
    )


def _resolve_error_chains(messages: list[LogMessage], patterns: StackTracePatterns) -> None:
    """Rank the root of each error chain in `messages` above the rest. `patterns` identifies the links."""
    previous_error: LogMessage | None = None
    previous_error_index = 0
    expects_secondary_error = False
    for index, message in enumerate(messages):
        if message.is_in_stack_trace:
            if not expects_secondary_error and patterns.secondary_error_marker.match(message.text):
                expects_secondary_error = True
            continue
        if marker := patterns.cause_marker.match(message.text):
            root_cause = message
            if marker.end() == len(message.text) and index + 1 < len(messages):
                # The marker is the entire line, so the cause is the next message.
                message.role = "plain"
                message.score = 0.0
                root_cause = messages[index + 1]
            is_in_range = index - previous_error_index <= _MAX_CHAIN_DISTANCE_MESSAGES
            _mark_root_cause(root_cause, previous_error if is_in_range else None)
        elif expects_secondary_error and message.has_label and previous_error is not None:
            expects_secondary_error = False
            message.is_chained = True
            if message.role == "cause" and previous_error.role == "cause":
                # It stays a cause: a handler often converts a KeyError into the text that users search for.
                message.score = min(message.score, previous_error.score) * _SECONDARY_ERROR_FACTOR
        if message.has_label and message.role in ("cause", "wrapper"):
            previous_error = message
            previous_error_index = index


def _mark_root_cause(root_cause: LogMessage, outer_error: LogMessage | None) -> None:
    """Classify `root_cause` as a cause, and demote the `outer_error` that it explains to a wrapper.

    If `root_cause` is itself a wrapper and there is an `outer_error`, both keep their roles.
    """
    root_cause.is_chained = True
    if root_cause.role == "wrapper" and outer_error is not None:
        return
    root_cause.role = "cause"
    root_cause.score = _ROOT_CAUSE_SCORE
    root_cause.has_label = True
    if outer_error is not None and outer_error is not root_cause:
        outer_error.role = "wrapper"
        outer_error.score = min(outer_error.score, DEMOTED_ERROR_SCORE)
