"""Alignment of a query's key lines with the most similar lines of a candidate entry.

The query's primary line is its key line with the highest weight. An entry's primary lines are the first
lines of its symptoms.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from indexer.search.metadata_table import THREAD_KIND
from indexer.search.term_vector import PRIMARY_LINE, REPLY_LINE, SYMPTOM_LINE, TITLE_LINE
from service.matching.comparison import LineComparison, compare_lines
from service.ranking.candidates import CandidateSet

# Only the pairs of lines with the highest cosine similarity are compared token by token.
MAX_ALIGNMENTS = 5
LINE_COSINE_THRESHOLD = 0.05
# The weight of an alignment, by the role of the entry line. A symptom's later lines are often wrappers.
ENTRY_ROLE_WEIGHTS = {PRIMARY_LINE: 1.0, SYMPTOM_LINE: 0.7, REPLY_LINE: 0.7, TITLE_LINE: 0.7}
# The shared token weight, about four discriminative tokens, that suffices to identify a problem.
SPECIFIC_WEIGHT_THRESHOLD = 3.0
# The coverage at which a line is fully matched, which allows about one missing token.
FULL_COVERAGE_THRESHOLD = 0.9
# The coverage at which two lines with conflicting names are instances of the same message template.
SAME_TEMPLATE_COVERAGE_THRESHOLD = 0.5

# Coefficients of `LineAlignment.agreement`.
CODE_CONFLICT_FACTOR = 0.3
NAME_CONFLICT_FACTOR = 0.6
ENTRY_COVERAGE_BASE_WEIGHT = 0.85
QUERY_COVERAGE_BONUS_WEIGHT = 0.15
PARTIAL_QUOTE_FACTOR = 0.8


@dataclass(frozen=True, slots=True)
class LineAlignment:
    """One key line of the query, paired and compared with one line of an entry."""

    # The index of the query line in `AnalyzedQuery.lines`.
    query_line_index: int
    # The text of the entry line.
    entry_line: str
    entry_line_role: int
    comparison: LineComparison

    @property
    def agreement(self) -> float:
        """Return a score from 0 to 1 that combines coverage, specificity and the absence of conflicts."""
        query_coverage = self.comparison.query_coverage
        entry_coverage = self.comparison.entry_coverage
        coverage = max(
            # High if the query line contains the entry line.
            entry_coverage * (ENTRY_COVERAGE_BASE_WEIGHT + QUERY_COVERAGE_BONUS_WEIGHT * query_coverage),
            # High if the query line quotes part of a longer entry line.
            PARTIAL_QUOTE_FACTOR * query_coverage * entry_coverage**0.5,
        )
        score = float(coverage**2 * self.specificity**0.5)
        if self.comparison.has_code_conflict:
            return score * CODE_CONFLICT_FACTOR
        if self.comparison.has_name_conflict:
            return score * NAME_CONFLICT_FACTOR
        return score

    @property
    def specificity(self) -> float:
        """Return the shared token weight as a fraction of SPECIFIC_WEIGHT_THRESHOLD, at most 1."""
        return min(1.0, self.comparison.shared_weight / SPECIFIC_WEIGHT_THRESHOLD)

    @property
    def is_full_match(self) -> bool:
        """Return whether the query line covers the entry line, without any conflict."""
        comparison = self.comparison
        has_conflict = comparison.has_name_conflict or comparison.has_code_conflict
        return comparison.entry_coverage >= FULL_COVERAGE_THRESHOLD and not has_conflict

    @property
    def has_substituted_name(self) -> bool:
        """Return whether both lines are the same message template, but with different names in it."""
        comparison = self.comparison
        return comparison.has_name_conflict and comparison.entry_coverage >= SAME_TEMPLATE_COVERAGE_THRESHOLD


EMPTY_ALIGNMENT = LineAlignment(0, "", TITLE_LINE, LineComparison())


def align_lines(candidates: CandidateSet, candidate_index: int) -> list[LineAlignment]:
    """Return up to MAX_ALIGNMENTS alignments of the query with candidate `candidate_index`, best first."""
    query = candidates.query
    query_line_weights = query.line_weights
    term_vector = candidates.term_vectors[candidate_index]
    start_row = candidates.line_overlap.start_rows[candidate_index]
    cosines = candidates.line_overlap.cosines[start_row : start_row + len(term_vector.lines)]
    flat_indexes = np.argsort(-(cosines * (1 + query_line_weights)), axis=None, kind="stable")

    alignments = []
    for flat_index in flat_indexes[:MAX_ALIGNMENTS].tolist():
        entry_line_index, query_line_index = divmod(flat_index, cosines.shape[1])
        entry_line = term_vector.lines[entry_line_index].strip()
        if entry_line and cosines[entry_line_index, query_line_index] >= LINE_COSINE_THRESHOLD:
            entry_line_role = int(term_vector.line_roles[entry_line_index])
            comparison = compare_lines(query.lines[query_line_index].text, entry_line)
            alignments.append(LineAlignment(query_line_index, entry_line, entry_line_role, comparison))

    if (
        candidates.kinds[candidate_index] == THREAD_KIND
        and query.lines[query.primary_line_index].role == "cause"
    ):
        alignments = [_promote_symptom_line(alignment, query.primary_line_index) for alignment in alignments]
    return sorted(
        alignments,
        key=lambda alignment: (
            -alignment.agreement
            * ENTRY_ROLE_WEIGHTS[alignment.entry_line_role]
            * (1 + query_line_weights[alignment.query_line_index])
        ),
    )


def _promote_symptom_line(alignment: LineAlignment, primary_line_index: int) -> LineAlignment:
    """Mark the symptom line of `alignment` as primary if it fully matches query line `primary_line_index`.

    The order of a thread's error lines is only a heuristic, so a later one can be the actual error.
    """
    is_symptom_line = alignment.entry_line_role == SYMPTOM_LINE
    if is_symptom_line and alignment.query_line_index == primary_line_index and alignment.is_full_match:
        return replace(alignment, entry_line_role=PRIMARY_LINE)
    return alignment


def find_primary_alignment(alignments: Iterable[LineAlignment]) -> LineAlignment:
    """Return the best of the `alignments` that have a primary line of the entry, or EMPTY_ALIGNMENT."""
    return max(
        (alignment for alignment in alignments if alignment.entry_line_role == PRIMARY_LINE),
        key=lambda alignment: alignment.agreement,
        default=EMPTY_ALIGNMENT,
    )
