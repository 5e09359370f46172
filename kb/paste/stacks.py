"""Find the stack traces in a sequence of log messages, and compile the patterns of their formats."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from kb.paste.messages import LogMessage
from kb.paste.stack_formats import STACK_TRACE_FORMATS
from kb.paste.stack_formats.base import StackTraceFormat

_MAX_FRAMES = 40
# IPython prints about 12 lines of source code after each frame.
_MAX_FRAME_DISTANCE_MESSAGES = 16
_EXCEPTION_LINE_PATTERN = re.compile(r"(?:[a-z_]\w*\.)*+[A-Z]\w*(?:: |:?$)")
_NEVER_MATCHING_REGEX = "(?!)"


@dataclass(slots=True)
class StackTrace:
    """Represent the frames between the messages at `first_index` and `last_index`, inclusive."""

    trace_format: StackTraceFormat
    first_index: int
    last_index: int
    # In the order in which they were printed.
    function_names: list[str] = field(default_factory=list)

    def get_frames(self) -> tuple[str, ...]:
        """Return up to _MAX_FRAMES function names, innermost first."""
        names = self.function_names if self.trace_format.is_innermost_first else reversed(self.function_names)
        return tuple(names)[:_MAX_FRAMES]


@dataclass(frozen=True, slots=True)
class StackTracePatterns:
    """Combine the patterns of several stack trace formats, so that each message is matched only once."""

    frame: re.Pattern[str]
    # The format of each named group in `frame`.
    formats_by_group: dict[str, StackTraceFormat]
    cause_marker: re.Pattern[str]
    secondary_error_marker: re.Pattern[str]


def select_stack_trace_patterns(text: str) -> StackTracePatterns:
    """Return the combined patterns of the formats that have a keyword in `text`."""
    return _compile_formats(
        tuple(
            trace_format
            for trace_format in STACK_TRACE_FORMATS
            if any(map(text.__contains__, trace_format.keywords))
        )
    )


@cache
def _compile_formats(formats: tuple[StackTraceFormat, ...]) -> StackTracePatterns:
    frame_regexes = []
    formats_by_group: dict[str, StackTraceFormat] = {}
    for trace_format in formats:
        for regex in trace_format.frame_patterns:
            group_name = f"f{len(formats_by_group)}"
            formats_by_group[group_name] = trace_format
            frame_regexes.append(f"(?P<{group_name}>{regex})")
    return StackTracePatterns(
        frame=_compile_alternatives(frame_regexes),
        formats_by_group=formats_by_group,
        cause_marker=_compile_alternatives(trace_format.cause_marker for trace_format in formats),
        secondary_error_marker=_compile_alternatives(
            trace_format.secondary_error_marker for trace_format in formats
        ),
    )


def _compile_alternatives(regexes: Iterable[str | None]) -> re.Pattern[str]:
    """Return a pattern that matches any of `regexes`, ignoring None. It never matches if there are none."""
    return re.compile("|".join(filter(None, regexes)) or _NEVER_MATCHING_REGEX)


def find_stack_traces(messages: list[LogMessage], patterns: StackTracePatterns) -> list[StackTrace]:
    """Return the stack traces that `patterns` finds in `messages`, in order.

    Set `is_in_stack_trace` on their frames and source lines, so that those are not classified as errors.
    """
    traces: list[StackTrace] = []
    open_trace: StackTrace | None = None
    for index, message in enumerate(messages):
        if match := patterns.frame.match(message.text):
            trace_format = patterns.formats_by_group[str(match.lastgroup)]
            if (
                open_trace is None
                or trace_format.is_innermost_first != open_trace.trace_format.is_innermost_first
                or index - open_trace.last_index > _MAX_FRAME_DISTANCE_MESSAGES
            ):
                open_trace = StackTrace(trace_format, index, index)
                traces.append(open_trace)
            open_trace.last_index = index
            message.is_in_stack_trace = True
            # The function name is the first group that matched inside the format's named group.
            if function_name := next(filter(None, match.groups()[match.lastindex :]), None):
                open_trace.function_names.append(function_name)
        elif open_trace is not None and not _consume_non_frame(open_trace, messages, index):
            open_trace = None
    return traces


def _consume_non_frame(trace: StackTrace, messages: list[LogMessage], index: int) -> bool:
    """Mark `messages[index]` if it is a source line or the exception of `trace`.

    Return whether `trace` can continue after that message.
    """
    message = messages[index]
    last_frame = messages[trace.last_index]
    if not trace.trace_format.has_source_lines or index - trace.last_index > _MAX_FRAME_DISTANCE_MESSAGES:
        return False
    if message.indent <= last_frame.indent and _EXCEPTION_LINE_PATTERN.match(message.text):
        # The unindented line that ends a traceback is the exception, regardless of its class name.
        message.has_label = True
        return False
    # Text copied from a web page loses its indentation, so a single line between frames is also source code.
    is_unindented_source = index == trace.last_index + 1 and _is_between_frames(messages, index)
    is_indented_source = message.indent > last_frame.indent and not message.text.startswith("E ")
    message.is_in_stack_trace = is_unindented_source or is_indented_source
    return True


def _is_between_frames(messages: list[LogMessage], index: int) -> bool:
    return (
        index + 1 < len(messages)
        and messages[index - 1].text.startswith('File "')
        and messages[index + 1].text.startswith('File "')
    )
