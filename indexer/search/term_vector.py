"""Analyze an entry into the terms of each index field and a term vector, the forward index for ranking."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from indexer.search.hashing import IDENTIFIER, TERM_BYTES, TERM_KIND_MASK, Terms, hash_frames, hash_text
from kb.entries import Entry
from kb.paste import extract_error_lines, extract_stack_frames

# The low bits of a term's `field_flags` record where in the entry it occurs.
TITLE_FLAG = 1 << 0
BODY_FLAG = 1 << 1
SYMPTOM_FLAG = 1 << 2
REPLY_ERROR_FLAG = 1 << 3
REPLY_FLAG = 1 << 4
# The next two bytes of `field_flags` are the term's counts in the title and body, and in the full text.
TITLE_BODY_COUNT_SHIFT = 8
FULL_TEXT_COUNT_SHIFT = 16
MAX_TERM_COUNT = 0xFF

# The role of a line: the title, the first line of a symptom, a later one, or an error line in a reply.
TITLE_LINE = 0
PRIMARY_LINE = 1
SYMPTOM_LINE = 2
REPLY_LINE = 3

MAX_LINES_PER_ENTRY = 12
MAX_LINES_PER_REPLY = 2
MAX_STACK_FRAMES = 40
MAX_LINE_CHARS = 300
# Longer text is usually an attached log or a prolonged discussion, which would match every query.
MAX_POST_CHARS = 24_000
# Applies to all replies of a thread together, and to the text of a case or a doc.
MAX_TEXT_CHARS = 120_000

_FLAG_BY_LINE_ROLE = {
    TITLE_LINE: TITLE_FLAG,
    PRIMARY_LINE: SYMPTOM_FLAG,
    SYMPTOM_LINE: SYMPTOM_FLAG,
    REPLY_LINE: REPLY_ERROR_FLAG,
}
_COUNTED_FLAGS_BY_SHIFT = {
    TITLE_BODY_COUNT_SHIFT: TITLE_FLAG | BODY_FLAG,
    FULL_TEXT_COUNT_SHIFT: TITLE_FLAG | BODY_FLAG | REPLY_FLAG,
}
# A serialized term vector starts with the lengths of `terms`, `line_terms` and `lines`.
_HEADER_LENGTH = 3


class TermVector(NamedTuple):
    """The terms of one entry, where they occur, and its title and error lines."""

    # Sorted and distinct.
    terms: Terms
    # The flags and counts of each of `terms`.
    field_flags: Terms
    # The distinct unigrams and bigrams of each of `lines`, concatenated.
    line_terms: Terms
    # The number of `line_terms` that belong to each of `lines`.
    line_term_counts: Terms
    line_roles: Terms
    # The title, followed by the error lines.
    lines: list[str]

    def to_bytes(self) -> bytes:
        """Serialize the term vector as a uint32 header, its five arrays, and its lines in UTF-8."""
        header = np.array([len(self.terms), len(self.line_terms), len(self.lines)], np.uint32)
        arrays = (
            header,
            self.terms,
            self.field_flags,
            self.line_terms,
            self.line_term_counts,
            self.line_roles,
        )
        return np.concatenate(arrays).tobytes() + "\n".join(self.lines).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Deserialize `data`, the output of `to_bytes`. The arrays are read-only views of `data`."""
        term_count, line_term_count, line_count = np.frombuffer(data, np.uint32, _HEADER_LENGTH).tolist()
        flags_start = _HEADER_LENGTH + term_count
        line_terms_start = flags_start + term_count
        line_counts_start = line_terms_start + line_term_count
        line_roles_start = line_counts_start + line_count
        value_count = line_roles_start + line_count
        values = np.frombuffer(data, np.uint32, value_count)
        return cls(
            values[_HEADER_LENGTH:flags_start],
            values[flags_start:line_terms_start],
            values[line_terms_start:line_counts_start],
            values[line_counts_start:line_roles_start],
            values[line_roles_start:],
            data[TERM_BYTES * value_count :].decode().split("\n"),
        )


@dataclass(frozen=True, slots=True)
class AnalyzedEntry:
    """The terms of an entry for each field of the term index, and its term vector."""

    title_error_terms: Terms
    title_body_terms: Terms
    full_text_terms: Terms
    term_vector: TermVector


def analyze_entry(entry: Entry, boilerplate: frozenset[str]) -> AnalyzedEntry:
    """Return the terms and the term vector of `entry`, ignoring the `boilerplate` lines in a thread."""
    body, replies = _extract_body_and_replies(entry, boilerplate)
    roles_by_line = _select_lines(entry, replies)
    terms_per_line = [hash_text(line) for line in roles_by_line]
    title_terms = terms_per_line[0]
    body_terms = np.concatenate((hash_text(body), hash_frames(extract_stack_frames(body)[:MAX_STACK_FRAMES])))
    reply_terms = hash_text("\n".join(replies)[:MAX_TEXT_CHARS])
    return AnalyzedEntry(
        np.concatenate(terms_per_line),
        np.concatenate((title_terms, body_terms)),
        np.concatenate((title_terms, body_terms, reply_terms)),
        _build_term_vector(roles_by_line, terms_per_line, body_terms, reply_terms),
    )


def _build_term_vector(
    roles_by_line: dict[str, int], terms_per_line: list[Terms], body_terms: Terms, reply_terms: Terms
) -> TermVector:
    """Merge `terms_per_line`, `body_terms` and `reply_terms`, recording where and how often each occurs."""
    roles = list(roles_by_line.values())
    segments = [*terms_per_line, body_terms, reply_terms]
    segment_flags = [*(_FLAG_BY_LINE_ROLE[role] for role in roles), BODY_FLAG, REPLY_FLAG]
    occurrence_flags = np.repeat(segment_flags, [len(segment) for segment in segments])

    terms, term_indexes = np.unique(np.concatenate(segments), return_inverse=True)
    flags = np.zeros(len(terms), np.int64)
    np.bitwise_or.at(flags, term_indexes, occurrence_flags)
    for shift, counted_flags in _COUNTED_FLAGS_BY_SHIFT.items():
        is_counted = (occurrence_flags & counted_flags) > 0
        counts = np.bincount(term_indexes[is_counted], minlength=len(terms))
        flags |= counts.clip(max=MAX_TERM_COUNT) << shift

    ngrams_per_line = [
        np.unique(line_terms[(line_terms & TERM_KIND_MASK) != IDENTIFIER]) for line_terms in terms_per_line
    ]
    return TermVector(
        terms,
        flags.astype(np.uint32),
        np.concatenate(ngrams_per_line),
        np.array([len(ngrams) for ngrams in ngrams_per_line], np.uint32),
        np.array(roles, np.uint32),
        list(roles_by_line),
    )


def _extract_body_and_replies(entry: Entry, boilerplate: frozenset[str]) -> tuple[str, list[str]]:
    """Return the body of `entry` and, for a thread, its visible human replies, without `boilerplate`."""
    # Imported here because queries load this module, and do not need the thread parser, which loads slowly.
    from kb.threads import strip_boilerplate

    if entry.kind != "thread":
        return "\n".join((*entry.trail, entry.text[:MAX_TEXT_CHARS])), []
    body = strip_boilerplate(_truncate_post(entry.text), boilerplate)
    replies = [
        strip_boilerplate(_truncate_post(comment.text), boilerplate)
        for comment in entry.comments
        if comment.role != "bot" and not comment.minimized
    ]
    return body, replies


def _truncate_post(post: str) -> str:
    """Return `post`, without its middle if it is longer than MAX_POST_CHARS."""
    if len(post) <= MAX_POST_CHARS:
        return post
    half_length = MAX_POST_CHARS // 2
    return f"{post[:half_length]}\n{post[-half_length:]}"


def _select_lines(entry: Entry, replies: list[str]) -> dict[str, int]:
    """Return the title and error lines of `entry` and `replies` with their roles, most important first."""
    # The trailing space keeps the title distinct from an error line with the same text.
    title = " ".join(entry.title[:MAX_LINE_CHARS].split()) + " "
    roles_by_line = {title: TITLE_LINE}
    symptoms = [symptom.splitlines() for problem in entry.problems for symptom in problem.symptoms]
    for symptom_lines in symptoms:
        if symptom_lines:
            roles_by_line[symptom_lines[0][:MAX_LINE_CHARS]] = PRIMARY_LINE
    for symptom_lines in symptoms:
        for line in symptom_lines[1:]:
            roles_by_line.setdefault(line[:MAX_LINE_CHARS], SYMPTOM_LINE)
    for reply in replies:
        if len(roles_by_line) >= MAX_LINES_PER_ENTRY:
            break
        for error_line in extract_error_lines(reply, limit=MAX_LINES_PER_REPLY):
            roles_by_line.setdefault(error_line.text[:MAX_LINE_CHARS], REPLY_LINE)
    return dict(list(roles_by_line.items())[:MAX_LINES_PER_ENTRY])
