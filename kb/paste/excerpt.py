"""Select the lines of a long log that are parsed in full."""

import re
from array import array
from collections.abc import Iterator
from itertools import islice

from kb.errors import CasebookError
from kb.paste.classification import FAILURE_SCORE_THRESHOLD, classify_message
from kb.paste.keywords import FAILURE_CUE, REASON_CUE, find_cues_by_line, find_line_cues
from kb.paste.messages import parse_log_messages

# Every line is parsed in a text of up to this length.
MAX_FULL_PARSE_CHARS = 24_000
# Each line uses about 100 bytes of memory. A maximum-size paste of 17-byte lines is within the limit.
MAX_PASTE_LINES = 2_000_000
_HEAD_LINES = 5
_TAIL_LINES = 60
# Applies in both directions, because a stack trace can precede or follow its error.
_CONTEXT_LINES = 25
_MAX_FIRST_ERRORS = 3
_MAX_LAST_ERRORS = 20
_MAX_TOP_SCORING_ERRORS = 20
_MAX_VERSION_LINES = 12
_MAX_VERSION_SEARCH_LINES = 2000
_MAX_VERSION_SEARCH_CHARS = 200
# Classifying a line costs far more than the cue search, so a larger number of candidates is sampled.
_MAX_CLASSIFIED_LINES = 4000
_MAX_SEGMENT_CHARS = 4000
# A long line is split at a space within this distance of the limit, if there is one.
_SPLIT_WINDOW_CHARS = 200
_MAX_BLOCK_CHARS = 1 << 18
_DIGIT_DELETION_TABLE = str.maketrans("", "", "0123456789")
_VERSION_STATEMENT_PATTERN = re.compile(
    r"(?i)version\W{1,3}v?\d+\.\d|\w==\d+\.\d|^[a-z][\w-]+ +v?\d+\.\d+\.\d|successfully installed"
)
_ERROR_LABEL_PREFILTER = re.compile(r"ERROR|FATAL|[Ee]rror[:\[]|Exception|panic|fatal")


def validate_line_count(text: str) -> None:
    """Raise CasebookError if `text` has more than MAX_PASTE_LINES line breaks."""
    if text.count("\n") > MAX_PASTE_LINES:
        raise CasebookError(
            f"The paste has over {MAX_PASTE_LINES:,} lines. Send the part of the log around the error."
        )


def select_excerpt(text: str) -> list[tuple[int, str]]:
    """Return the lines of `text` to parse, each with its line number.

    For a short text, return all lines. For a long one, return its head, its tail, some lines that state
    versions, and its errors with their context.
    """
    if len(text) <= MAX_FULL_PARSE_CHARS:
        return list(enumerate(text.split("\n"), 1))
    # Parallel sequences: with a tuple per line, millions of short lines would use 60 times their size.
    line_numbers = array("L")
    lines = []
    for line_number, line in _split_into_segments(text):
        line_numbers.append(line_number)
        lines.append(line)
    selected_indexes = {*range(_HEAD_LINES), *range(len(lines) - _TAIL_LINES, len(lines))}
    version_indexes = (
        index
        for index, line in enumerate(lines[:_MAX_VERSION_SEARCH_LINES])
        if _VERSION_STATEMENT_PATTERN.search(line, 0, _MAX_VERSION_SEARCH_CHARS)
    )
    selected_indexes.update(islice(version_indexes, _MAX_VERSION_LINES))
    for index in _select_error_indexes(lines):
        selected_indexes.update(range(index - _CONTEXT_LINES, index + _CONTEXT_LINES))
    return [
        (line_numbers[index], lines[index]) for index in sorted(selected_indexes) if 0 <= index < len(lines)
    ]


def _split_into_segments(text: str) -> Iterator[tuple[int, str]]:
    """Yield each non-empty line of `text` with its number, split into segments if it is very long."""
    for line_number, line in enumerate(text.split("\n"), 1):
        start = 0
        while len(line) - start > _MAX_SEGMENT_CHARS:
            limit = start + _MAX_SEGMENT_CHARS
            end = line.rfind("\r", start + _MAX_SEGMENT_CHARS // 2, limit)
            if end < 0:
                end = line.rfind(" ", limit - _SPLIT_WINDOW_CHARS, limit)
            if end < 0:
                end = limit
            yield line_number, line[start:end]
            start = end
        if line:
            yield line_number, line[start:]


def _find_candidate_lines(lines: list[str]) -> list[tuple[int, int]]:
    """Return the index and the cue flags of the `lines` that have a cue.

    Among lines that differ only in digits, return only the last.
    """
    candidates_by_text: dict[str, tuple[int, int]] = {}
    lines_per_block = _MAX_BLOCK_CHARS // _MAX_SEGMENT_CHARS
    for start in range(0, len(lines), lines_per_block):
        block = lines[start : start + lines_per_block]
        for offset, cues in find_cues_by_line("\n".join(block)).items():
            candidates_by_text[block[offset].translate(_DIGIT_DELETION_TABLE)] = start + offset, cues
    return sorted(candidates_by_text.values())


def _sample_candidates(candidates: list[tuple[int, int]], lines: list[str]) -> list[tuple[int, int]]:
    """Return the first and last `candidates` of each tier: labelled `lines`, strong cues and weak cues."""
    labelled_tier = []
    strong_cue_tier = []
    weak_cue_tier = []
    for index, cues in candidates:
        if _ERROR_LABEL_PREFILTER.search(lines[index]):
            labelled_tier.append((index, cues))
        elif cues & (FAILURE_CUE | REASON_CUE):
            strong_cue_tier.append((index, cues))
        else:
            weak_cue_tier.append((index, cues))
    tiers = (labelled_tier, strong_cue_tier, weak_cue_tier)
    count_per_end = _MAX_CLASSIFIED_LINES // (2 * len(tiers))
    return sorted({candidate for tier in tiers for candidate in tier[:count_per_end] + tier[-count_per_end:]})


def _select_error_indexes(lines: list[str]) -> list[int]:
    """Return the indexes of the first, the last and the highest-scoring errors in `lines`."""
    candidates = _find_candidate_lines(lines)
    if len(candidates) > _MAX_CLASSIFIED_LINES:
        candidates = _sample_candidates(candidates, lines)
    scored_indexes = []
    for index, cues in candidates:
        messages = parse_log_messages([(index, lines[index])])
        for message in messages:
            classify_message(message, cues if len(messages) == 1 else find_line_cues(message.text))
        if score := max((message.score for message in messages), default=0.0):
            scored_indexes.append((score, index))
    error_indexes = [index for score, index in scored_indexes if score >= FAILURE_SCORE_THRESHOLD]
    top_indexes = [index for _, index in sorted(scored_indexes, reverse=True)[:_MAX_TOP_SCORING_ERRORS]]
    return error_indexes[:_MAX_FIRST_ERRORS] + error_indexes[-_MAX_LAST_ERRORS:] + top_indexes
