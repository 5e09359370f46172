"""Rules that prevent a similar entry from being classified as the same problem, regardless of its score."""

import numpy as np

from indexer.search.hashing import STACK_FRAME, TERM_KIND_MASK, hash_frames
from indexer.search.term_vector import TermVector
from service.matching.alignment import LineAlignment, find_primary_alignment
from service.matching.stopwords import GENERIC_CRASH_PATTERN
from service.ranking.query import AnalyzedQuery

# The agreement at which a query line counts as matched by the entry.
MATCHED_LINE_AGREEMENT_THRESHOLD = 0.3
# Two generic crashes are the same only if the entry has one of this many innermost frames of the query.
MAX_INNERMOST_FRAMES = 4
# Stack traces with fewer frames are not compared.
MIN_STACK_FRAMES = 2


def is_contradicted(
    query: AnalyzedQuery,
    term_vector: TermVector,
    alignments: list[LineAlignment],
    *,
    allow_name_variation: bool,
) -> bool:
    """Return whether `alignments` show that the entry with `term_vector` is a different problem from `query`.

    `alignments` must be sorted best first. Set `allow_name_variation` if the message is known to occur with
    different names in it.
    """
    if not alignments:
        return False
    return (
        _has_conflicting_message(query, alignments, allow_name_variation)
        or _matches_only_secondary_lines(query, alignments)
        or _is_different_crash(query, term_vector, alignments[0])
    )


def _has_conflicting_message(
    query: AnalyzedQuery, alignments: list[LineAlignment], allow_name_variation: bool
) -> bool:
    """Return whether the main `alignments` differ in an error code, exception type, reason or name.

    A full match of one of the entry's primary lines overrides any conflict.
    """
    primary_alignment = find_primary_alignment(alignments)
    if primary_alignment.is_full_match:
        return False
    if primary_alignment.has_substituted_name and not allow_name_variation:
        return True
    primary_to_primary = find_primary_alignment(
        alignment for alignment in alignments if alignment.query_line_index == query.primary_line_index
    )
    main_alignments = (alignments[0], primary_alignment, primary_to_primary)
    return any(alignment.comparison.has_code_conflict for alignment in main_alignments)


def _matches_only_secondary_lines(query: AnalyzedQuery, alignments: list[LineAlignment]) -> bool:
    """Return whether the best of `alignments` is a warning or wrapper, and no cause in `query` matches."""
    roles = [line.role for line in query.lines]
    if roles[alignments[0].query_line_index] not in ("warning", "wrapper") or roles[0] != "cause":
        return False
    return not any(
        roles[alignment.query_line_index] == "cause"
        and alignment.agreement >= MATCHED_LINE_AGREEMENT_THRESHOLD
        for alignment in alignments
    )


def _is_different_crash(query: AnalyzedQuery, term_vector: TermVector, best_alignment: LineAlignment) -> bool:
    """Return whether `best_alignment` is a generic crash message and the two stack traces differ."""
    query_frames = query.paste.frames
    if len(query_frames) < MIN_STACK_FRAMES or not GENERIC_CRASH_PATTERN.search(best_alignment.entry_line):
        return False
    entry_frame_hashes = term_vector.terms[term_vector.terms & TERM_KIND_MASK == STACK_FRAME]
    if len(entry_frame_hashes) < MIN_STACK_FRAMES:
        return False
    return not np.isin(hash_frames(query_frames[:MAX_INNERMOST_FRAMES]), entry_frame_hashes).any()
