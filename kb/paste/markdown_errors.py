"""Extract the errors and stack frames from indexed Markdown, with the rules that parse a paste."""

import re

from kb.paste.classification import FAILURE_SCORE_THRESHOLD
from kb.paste.cleaning import clean_text
from kb.paste.context import classify_messages
from kb.paste.excerpt import MAX_FULL_PARSE_CHARS, select_excerpt
from kb.paste.failures import find_failures
from kb.paste.keywords import FAILURE_CUE, REASON_CUE, WARNING_CUE, find_cues_by_line
from kb.paste.messages import LogMessage, parse_log_messages
from kb.paste.models import Line
from kb.paste.stacks import find_stack_traces, select_stack_trace_patterns

# The first and last candidate lines identify a post's problem. Those between them are usually redundant.
_MAX_CANDIDATE_LINES = 40
# Outside a code block, program output is recognized by a label or by inline code.
_PROGRAM_OUTPUT_PATTERN = re.compile(
    r"[\w\])]: |ERR|FA[IT]|WARN|\[(?:error|warn)|panicked|Exception|Segmentation|`[^`]{0,200}(?:rror"
    r"|ailed|not found|annot|denied)[^`]{0,300}`"
)
_MAX_CONTINUATION_LINES = 4
_CONTINUATION_PATTERN = re.compile(r"[ │]++(?!at )[a-z]+[ ,.]| *+> [A-Z]")
_SENTENCE_START_PATTERN = re.compile(r"[-*] |\d+\. |\*\*|#|[A-Z][a-z]+,? (?:[a-z`]\S* ){2}")
_STACK_FRAME_PREFILTER = re.compile(
    r"\n[ \t>│]*+(?:at |File |from \S+:\d|#\d|\d+:? +\S|goroutine )|\.py\(\d|\.py\W\d+\W+in |\sat [\w$.]+\("
)


def extract_error_lines(text: str, limit: int = 6) -> tuple[Line, ...]:
    """Return up to `limit` program errors and warnings in the redacted Markdown `text`, by weight."""
    text = clean_text(text)
    cue_indexes = [
        index
        for index, cues in find_cues_by_line(text).items()
        if cues & (FAILURE_CUE | REASON_CUE | WARNING_CUE)
    ]
    if not cue_indexes:
        return ()
    lines = text.split("\n")
    code_indexes = _find_code_line_indexes(lines)
    candidates = [
        index
        for index in cue_indexes
        if index in code_indexes or _PROGRAM_OUTPUT_PATTERN.search(lines[index])
    ]
    if not candidates:
        return ()
    if len(candidates) > _MAX_CANDIDATE_LINES:
        count_per_end = _MAX_CANDIDATE_LINES // 2
        candidates = candidates[:count_per_end] + candidates[-count_per_end:]
    selected_indexes = {
        index for candidate in candidates for index in _find_message_range(lines, candidate, code_indexes)
    }
    messages = parse_log_messages(
        (index + 1, lines[index][:MAX_FULL_PARSE_CHARS]) for index in sorted(selected_indexes)
    )
    patterns = select_stack_trace_patterns("\n".join([message.text for message in messages]))
    # Called for its side effect: it marks the messages that belong to a stack trace.
    find_stack_traces(messages, patterns)
    classify_messages(messages, patterns)
    for message in messages:
        if message.role != "plain" and not _is_program_output(
            message, message.line_number - 1 in code_indexes
        ):
            message.role = "plain"
    failure_lines = [item.line for failure in find_failures(messages) for item in failure.lines]
    if all(line.role == "detail" for line in failure_lines):
        return ()
    return tuple(sorted(failure_lines, key=lambda line: -line.weight)[:limit])


def extract_stack_frames(text: str) -> tuple[str, ...]:
    """Return the function names in the first stack trace of `text`, innermost first."""
    if not _STACK_FRAME_PREFILTER.search(text):
        return ()
    text = clean_text(text)
    messages = parse_log_messages(select_excerpt(text))
    patterns = select_stack_trace_patterns(text)
    frames: tuple[str, ...] = ()
    for trace in find_stack_traces(messages, patterns):
        # As in a paste, the root cause's trace replaces the traces of the errors that wrap it.
        if frames and not patterns.cause_marker.match(messages[trace.first_index - 1].text):
            break
        frames = trace.get_frames()
    return frames


def _find_message_range(lines: list[str], index: int, code_indexes: set[int]) -> range:
    """Return the range of `lines` that form one message with the line at `index`, within `code_indexes`."""
    start = end = index
    while (
        start - 1 in code_indexes
        and index - start < _MAX_CONTINUATION_LINES
        and _CONTINUATION_PATTERN.match(lines[start])
    ):
        start -= 1
    while end + 1 in code_indexes and end - index < _MAX_CONTINUATION_LINES:
        if not (lines[end].rstrip().endswith(":") or _CONTINUATION_PATTERN.match(lines[end + 1])):
            break
        end += 1
    return range(start, end + 1)


def _find_code_line_indexes(lines: list[str]) -> set[int]:
    """Return the indexes of the fenced or indented `lines`. A Markdown parser would dominate the run time."""
    is_in_fence = False
    code_indexes = set()
    for index, line in enumerate(lines):
        if "```" in line or line.startswith("~~~"):
            # A line with two fences opens and closes a block.
            if line.count("```") != 2:
                is_in_fence = not is_in_fence
            code_indexes.add(index)
        elif is_in_fence or line.startswith(("    ", "\t")):
            code_indexes.add(index)
    return code_indexes


def _is_program_output(message: LogMessage, is_in_code_block: bool) -> bool:
    """Return whether a program wrote `message`, which is assumed if `is_in_code_block`."""
    if is_in_code_block or message.is_logged or message.extracted_text:
        return True
    return (
        (message.has_label or message.score >= FAILURE_SCORE_THRESHOLD)
        and not _SENTENCE_START_PATTERN.match(message.text)
        and (message.has_label or re.match(r"\S+: ", message.text) is not None)
    )
