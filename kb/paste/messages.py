"""Split the lines of a paste into log messages, and remove their logger prefixes."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kb.paste.cleaning import clean_text
from kb.paste.models import LineRole
from kb.text.redaction import redact_secrets

MAX_MESSAGE_CHARS = 500
# A long message is split at a space within this distance of the limit, if there is one.
_SPLIT_WINDOW_CHARS = 100
# Shorter lines are not checked for multiple messages.
_MIN_COMPOUND_LINE_CHARS = 41
# The search for a concatenated message starts at this offset, to skip the line's first timestamp or label.
_CONCATENATION_SEARCH_OFFSET = 30
_MAX_JSON_DEPTH = 3
_MAX_FIELD_NAME_CHARS = 40
# Some JSON loggers use numeric levels, where this value and higher ones are errors.
_ERROR_LEVEL_THRESHOLD = 50


@dataclass(slots=True)
class LogMessage:
    """Represent one message during parsing. One line can contain several messages."""

    line_number: int
    text: str
    indent: int = 0
    # Whether it is known to be program output, usually because it had a logger prefix.
    is_logged: bool = False
    # Seconds since midnight, if the prefix has a timestamp.
    time_seconds: int | None = None
    role: LineRole = "plain"
    score: float = 0.0
    # Whether a log level or an exception name marks it as an error or a warning.
    has_label: bool = False
    # Whether it has no label but reports a failure with a word such as "failed".
    has_failure_word: bool = False
    # Whether it is part of a stack trace, and therefore excluded from classification.
    is_in_stack_trace: bool = False
    # Whether it is the cause or the consequence of the preceding error.
    is_chained: bool = False
    # The error text, if that is a substring of `text` or is in the next message.
    extracted_text: str | None = None


_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIME = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?(?:Z|[+-]\d\d:?\d\d| [+-]\d{4}| UTC| [AP]M)?"
_DATE = rf"(?:\d{{4}}[-/](?:\d\d|{_MONTH})[-/]\d\d|\d\d?[-/](?:\d\d?|{_MONTH})(?:[-/]\d{{2,4}})?)"
_TIMESTAMP = rf"(?:{_DATE}[T _:]{{1,2}})?{_TIME}"

# Each rule is a pattern and an example prefix that it must match.
LOG_PREFIX_RULES = (
    (
        rf"{_TIMESTAMP}(?::| [-|](?= ))?(?: +\d+(?::| +)\d+(?= ))?(?: [\w.-]+\[\d+:\w+\])?",
        "2025-Mar-04 08:12:55.1 71:78 ",
    ),
    (
        rf"\[(?:\w{{3}} {_MONTH} +\d+ )?{_TIMESTAMP}(?: \d{{4}}| [A-Z]{{3,4}})?\]:?",
        "[2024-11-06 06:40:46,642] ",
    ),
    (rf"{_MONTH} +\d\d? {_TIME}(?: \S+ [\w./@-]+(?:\[\d+\])?:)?", "Mar 09 06:15:30 node7 docker[2210]: "),
    (r"\[ *\d+\.\d{3,9}\]", "[  12.345678] "),
    (
        r"\[(?:(?:default|rank|pid|tid|worker|thread)[ =:_-]?\d+|\d+(?:,\d+)?|pod/\S+)\](?:<std\w+>)?:?",
        "[rank3]: ",
    ),
    (r"\(\w+ pid=\d+[^()]{0,60}\)", "(Worker pid=311) "),
    (r"[\w.-]{1,40}\[\d+\]:(?<!make\[\d\]:)", "nrtd[1]: "),
    (r"std(?:out|err) [FP](?= )", "stderr F "),
    (r"[a-z][\w.-]{0,40}[-_]\d+ +\|(?= )", "web-1  | "),
    (r"#\d+ \d+\.\d+(?= )", "#8 12.41 "),
    (r"##\[(?:group|endgroup|command|section|debug)\]", "##[group]"),
)
_LOG_PREFIX_PATTERN = re.compile(
    "(?:(?:{})[ \t]?(?: {{0,8}}(?=\\[|\\d\\d))?){{1,6}}".format(
        "|".join(pattern for pattern, _ in LOG_PREFIX_RULES)
    )
)
# Example: `ERROR 02-11 14:20:32 engine.py:389] `
_LEVEL_PREFIX_PATTERN = re.compile(rf"([A-Z]{{4,8}}) {_TIMESTAMP} \[?[\w./-]{{1,80}}:\d+\] ?")
_TRACEBACK_LINE_PATTERN = re.compile(
    r"$|\s|Traceback|During handling|The above|[\w.]{1,120}(?:Error|Exception)\b"
)
# Email and chat quote markers, code fences and box borders.
_QUOTE_OR_BORDER_PATTERN = re.compile(
    r"(?:>(?: |$|(?=>+ ))){1,8}(?:```)?|\s*+(?:```(?:[\w+-]*$)?|~~~$|[│┃║] ?)"
)
_BORDER_CHARACTERS = " \t│┃║╭╮╰╯─━┌┐└┘═"
_TIME_OF_DAY_PATTERN = re.compile(r"(\d\d):(\d\d):(\d\d)")
_PROGRESS_BAR_PATTERN = re.compile(
    r"(?:\d%\s*[|\[(]|[━█▏▎▍▌▋▊▉#]{4}|\[=*>\s*\]|\d ?[kKMG]i?B/s|\dit/s|\ds/it)"
    r"(?:.{0,200}?(?=ERROR|[Ee]rror:|Traceback|\b[A-Z]\w{1,40}Error|Killed|Segmentation)|.*)"
)
_PROGRESS_BAR_PREFILTER = re.compile(r"[%━█]|/s\b|s/it|####|=>")
# The start of a message that is concatenated to the previous one without a line break.
_MESSAGE_BOUNDARY_PATTERN = re.compile(
    rf"(?<![\[\"'=(/:T-])(?<!at )(?<!on )(?=20\d\d[-/](?:\d\d|{_MONTH})[-/]\d\d[T ]{_TIME}\W{{1,3}}[\w\[])"
    r"|(?=(?<!  )Traceback \(most|File \"[^\"]{1,300}\", line \d|Caused by: |During handling of the"
    r"|The above exception was)"
    r"|(?<=[^\s:,-] )(?<!ERROR )(?<!\] )(?<!ncaught )(?<!\" )(?<! an )(?<! a )(?="
    r"(?:[a-z_]\w{0,40}\.){0,8}[A-Z]\w{1,60}(?:Error|Exception): )"
    r"|(?<= )(?=at [\w$.<>]{3,200} ?\([^()]{1,300}:\d+\))"
)
_MESSAGE_BOUNDARY_PREFILTER = re.compile(
    r":\d\d:\d\d|Error: |Exception: |\", line |most recent call|Caused by: |:\d+\) +at "
)
_INLINE_ERROR_LABEL_PATTERN = re.compile(r" (?:ERROR|FATAL|\w{0,40}[Ee]rror:)")
_BACKSLASH_ESCAPE_PATTERN = re.compile(r"\\(?:r\\n|[nt\"'\\])")
_WHITESPACE_BY_ESCAPE = {"\\r\\n": "\n", "\\n": "\n", "\\t": "\t"}
_ESCAPED_NEWLINE_PATTERN = re.compile(r"\\n(?![a-z_])|[.:)\d]\\n(?<![A-Z]:\\n)|\\n\w+: ")
_BYTES_LITERAL_START_PATTERN = re.compile(r"\bb[\"']")
_LEVEL_FIELDS = ("level", "severity", "levelname", "log.level", "lvl", "@l")
_MESSAGE_FIELD_PATTERN = re.compile(
    r"(?i)@m|log|text_?payload|.*(?:msg|message|err|error|reason|exception|exc_info|stack|trace(?:back)?)"
)
_LOGFMT_LEVEL_PATTERN = re.compile(r"(?:(?:time|ts|t)=(?:\"[^\"]*\"|\S+) )?level=(\w+) ")


def parse_log_messages(numbered_lines: Iterable[tuple[int, str]]) -> list[LogMessage]:
    """Return the messages in `numbered_lines`, which pairs line numbers with cleaned, redacted text."""
    messages: list[LogMessage] = []
    for line_number, line in numbered_lines:
        if line:
            for segment in line.split("\r"):
                _append_messages(messages, line_number, segment, can_split=True)
    return messages


def _append_messages(
    messages: list[LogMessage], line_number: int, line: str, can_split: bool, is_logged: bool = False
) -> None:
    """Append the messages in `line` to `messages`, without prefixes, borders and progress bars.

    `can_split` allows splitting a compound line. `is_logged` marks `line` as known program output.
    """
    time_seconds = None
    if border := _QUOTE_OR_BORDER_PATTERN.match(line):
        line = line[border.end() :]
    if prefix := _LOG_PREFIX_PATTERN.match(line):
        line = line[prefix.end() :]
        is_logged = True
        if time_match := _TIME_OF_DAY_PATTERN.search(prefix[0]):
            hours, minutes, seconds = time_match.groups()
            time_seconds = int(hours) * 3600 + int(minutes) * 60 + int(seconds)
    if level_prefix := _LEVEL_PREFIX_PATTERN.match(line):
        line = line[level_prefix.end() :]
        is_logged = True
        # These loggers repeat the level on every line of a traceback, where it is not an error label.
        if not _TRACEBACK_LINE_PATTERN.match(line):
            line = f"{level_prefix[1]} {line}"
    if can_split and len(line) >= _MIN_COMPOUND_LINE_CHARS and (segments := _split_compound_line(line)):
        first_index = len(messages)
        for segment in segments:
            _append_messages(
                messages, line_number, segment, can_split=False, is_logged=is_logged or line[0] == "{"
            )
        if first_index < len(messages) and time_seconds is not None:
            messages[first_index].time_seconds = time_seconds
        return
    if _PROGRESS_BAR_PREFILTER.search(line) and (progress_bar := _PROGRESS_BAR_PATTERN.search(line)):
        line = line[progress_bar.end() :]
    text = line.strip(_BORDER_CHARACTERS).removesuffix("```")
    if not text:
        return
    if text[0] == text[-1] == "`" and len(text) > 2:
        text = text[1:-1].strip() or text
    indent = len(line) - len(line.lstrip())
    if len(text) <= MAX_MESSAGE_CHARS:
        messages.append(LogMessage(line_number, text, indent, is_logged, time_seconds))
        return
    for segment in _split_long_text(text):
        messages.append(LogMessage(line_number, segment, indent, is_logged, time_seconds))


def _split_long_text(text: str) -> Iterator[str]:
    """Yield `text` in segments of at most MAX_MESSAGE_CHARS.

    Split before an error label where possible, so that the error message stays in one segment.
    """
    start = 0
    while len(text) - start > MAX_MESSAGE_CHARS:
        limit = start + MAX_MESSAGE_CHARS
        label = _INLINE_ERROR_LABEL_PATTERN.search(text, start + MAX_MESSAGE_CHARS // 2, limit)
        end = label.start() if label else text.rfind(" ", limit - _SPLIT_WINDOW_CHARS, limit)
        if end < 0:
            end = limit
        if segment := text[start:end].strip():
            yield segment
        start = end
    yield text[start:].strip()


def _split_compound_line(line: str) -> list[str] | None:
    """Return the messages in `line` if it is JSON, an escaped string, logfmt or concatenated, else None."""
    if line[0] == "{" and (json_text := _extract_json_text(line)):
        return _sanitize_decoded_text(json_text)
    if "\\n" in line and _ESCAPED_NEWLINE_PATTERN.search(line):
        unescaped = _BACKSLASH_ESCAPE_PATTERN.sub(_decode_escape, line)
        return _sanitize_decoded_text(_BYTES_LITERAL_START_PATTERN.sub("\n", unescaped))
    if "level=" in line and (level_field := _LOGFMT_LEVEL_PATTERN.match(line)):
        return [f"{level_field[1].upper()} {line[level_field.end() :]}"]
    if _MESSAGE_BOUNDARY_PREFILTER.search(line, _CONCATENATION_SEARCH_OFFSET):
        segments = _MESSAGE_BOUNDARY_PATTERN.split(line)
        if len(segments) > 1:
            return segments
    return None


def _decode_escape(match: re.Match[str]) -> str:
    escape = match[0]
    return _WHITESPACE_BY_ESCAPE.get(escape, escape[1])


def _sanitize_decoded_text(text: str) -> list[str]:
    """Return the cleaned, redacted lines of `text`. Decoding can expose colour codes and credentials."""
    return redact_secrets(clean_text(text)).replace("\r", "\n").split("\n")


def _extract_json_text(line: str) -> str | None:
    """Return the level and the message fields of the JSON log record `line`, or None if it has no message."""
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        return None
    level = next((record[name] for name in _LEVEL_FIELDS if name in record), "")
    if isinstance(level, int):
        level = "ERROR" if level >= _ERROR_LEVEL_THRESHOLD else "INFO"
    # The message field often names only the operation, and another field has the error, so all are joined.
    values = [value.strip("\n") for value in _find_message_values(record, _MAX_JSON_DEPTH)]
    first_line = ": ".join(dict.fromkeys(value for value in values if "\n" not in value))
    multiline_values = [value for value in values if "\n" in value]
    text = "\n".join(filter(None, (first_line, *multiline_values)))
    return f"{str(level).upper()} {text}".strip() if text else None


def _find_message_values(record: dict[str, object], max_depth: int) -> Iterator[str]:
    """Yield the values of the message fields in `record` and in objects nested up to `max_depth` levels."""
    for name, value in record.items():
        if isinstance(value, dict) and max_depth:
            yield from _find_message_values(value, max_depth - 1)
        elif (
            isinstance(value, str)
            and value
            and _MESSAGE_FIELD_PATTERN.fullmatch(name[-_MAX_FIELD_NAME_CHARS:])
        ):
            yield value
