"""Parses the JSON objects in an export, and reads fields that may be missing, null or of the wrong type."""

import json
import re
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any

from indexer.formats.decoding import strip_control_codes
from indexer.models.source_events import SkippedItem
from kb.errors import CasebookError

JsonObject = Mapping[str, Any]

# Not strict, because manually edited files have unescaped tabs and line breaks in their strings.
_DECODER = json.JSONDecoder(strict=False)
# One array, JSON Lines, concatenated pages and an array of pages differ only in the text between objects.
# JSON copied from a chat or a README may also have a code fence or a comment there.
_OBJECT_SEPARATOR_PATTERN = re.compile(r"(?:[\s,\[\]\ufeff]++|```\w*+|//[^\n\[\]]*+)*+")
_INTEGER_PATTERN = re.compile(r"(\d{1,18})(?:\.0)?")
_INDENT_PATTERN = re.compile(r"[ \t]*")


def load_export_text(file_name: str, loader: Callable[[], str]) -> str | SkippedItem:
    """Return the text from `loader`, or a Skipped for `file_name` if loading fails or the text is blank."""
    try:
        text = loader()
    except CasebookError as error:
        return SkippedItem(file_name, str(error))
    # A failed `gh … > issues.json` leaves an empty file. It counts as damaged, so its stored entries stay.
    if not text or text.isspace():
        return SkippedItem(file_name, "the file is empty")
    return text


def load_json_objects(
    file_name: str, loader: Callable[[], str]
) -> Iterator[tuple[str, JsonObject] | SkippedItem]:
    """Yield each JSON object in the text from `loader` with its location, or a Skipped if loading fails."""
    text = load_export_text(file_name, loader)
    if isinstance(text, SkippedItem):
        yield text
    else:
        yield from parse_json_objects(file_name, text)


def parse_json_objects(file_name: str, text: str) -> Iterator[tuple[str, JsonObject] | SkippedItem]:
    """Yield each top-level object in `text` with its location, `file_name:line`.

    A malformed object yields a Skipped, and parsing resumes at the next line that begins an object.
    """
    error_position = yield from _parse_until_error(file_name, text, 1, is_whole_file=True)
    if error_position is None:
        return
    error_offset, line_number = error_position
    # The next object begins a line, with the same indent as the malformed one. Decoding each chunk
    # separately keeps the time linear.
    line_offset = text.rfind("\n", 0, error_offset) + 1
    indent = text[line_offset : _skip_pattern(_INDENT_PATTERN, text, line_offset)]
    malformed_chunk, *chunks = re.split(rf"\n(?={indent}\[?\{{)", text[error_offset:])
    line_number += malformed_chunk.count("\n") + 1
    for chunk in chunks:
        yield from _parse_until_error(file_name, chunk, line_number, is_whole_file=False)
        line_number += chunk.count("\n") + 1


def _parse_until_error(
    file_name: str, text: str, line_number: int, is_whole_file: bool
) -> Generator[tuple[str, JsonObject] | SkippedItem, None, tuple[int, int] | None]:
    """Yield the objects in `text`, which begins at `line_number`, up to the first malformed one.

    Return that object's offset and line number, or None if there is none. An unclosed array is an error
    only if `is_whole_file`.
    """
    previous_start = 0
    end = 0
    open_array_count = 0
    while (start := _skip_pattern(_OBJECT_SEPARATOR_PATTERN, text, end)) < len(text):
        open_array_count += text.count("[", end, start) - text.count("]", end, start)
        line_number += text.count("\n", previous_start, start)
        previous_start = start
        location = f"{file_name}:{line_number}"
        try:
            value, end = _DECODER.raw_decode(text, start)
        except RecursionError:
            yield SkippedItem(location, "the JSON is nested too deeply to be an export")
            return start, line_number
        except ValueError as error:
            # An integer over Python's digit limit raises a plain ValueError, which has no `msg` or `pos`.
            cause = getattr(error, "msg", "a number is too long").removesuffix(" at")
            if text.startswith(("}", "]"), getattr(error, "pos", start)):
                cause = "a comma or a gap before a closing bracket"
            yield SkippedItem(location, f"the JSON is broken or cut short ({cause}); export it again")
            return start, line_number
        if isinstance(value, dict):
            yield location, value
    if is_whole_file and open_array_count + text.count("[", end) > text.count("]", end):
        yield SkippedItem(file_name, "the JSON is cut short (an array is not closed); export it again")
    return None


def _skip_pattern(pattern: re.Pattern[str], text: str, offset: int) -> int:
    """Return the end of the match of `pattern` at `offset` in `text`, or `offset` if there is none."""
    match = pattern.match(text, offset)
    return match.end() if match else offset


def get_string(json_object: JsonObject, *keys: str) -> str:
    """Return the first non-empty string under `keys` in `json_object`, without control codes, or ""."""
    for key in keys:
        value = json_object.get(key)
        if value and isinstance(value, str):
            value = strip_control_codes(value)
            # JSON can encode a lone surrogate, which databases and terminals reject.
            return value if value.isascii() else value.encode(errors="replace").decode()
    return ""


def get_int(json_object: JsonObject, key: str) -> int:
    """Return the integer under `key` in `json_object`, which may be written as `3.0` or `"3"`, or 0."""
    value = json_object.get(key)
    if isinstance(value, float | str) and (match := _INTEGER_PATTERN.fullmatch(str(value))):
        return int(match[1])
    return value if isinstance(value, int) else 0


def get_object(json_object: JsonObject, *keys: str) -> JsonObject:
    """Return the first object under `keys` in `json_object`, or an empty object."""
    for key in keys:
        value = json_object.get(key)
        if isinstance(value, dict):
            return value
    return {}


def get_objects(json_object: JsonObject, *keys: str) -> list[JsonObject]:
    """Return the objects in the first array or GraphQL connection under `keys` in `json_object`."""
    for key in keys:
        value = json_object.get(key)
        if isinstance(value, dict):
            value = value.get("nodes")
        if isinstance(value, list):
            return [item for item in value if isinstance(item, dict)]
    return []


def get_names(json_object: JsonObject, key: str) -> tuple[str, ...]:
    """Return the names under `key` in `json_object`, such as labels: strings, or objects with a `name`."""
    value = json_object.get(key)
    items = value if isinstance(value, list) else get_objects(json_object, key)
    names = (get_string(item if isinstance(item, dict) else {"name": item}, "name") for item in items)
    return tuple(name for name in names if name)
