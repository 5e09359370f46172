"""The result of classifying one entry: its confidence, and the lines and the problem that matched."""

from dataclasses import dataclass

from indexer.store.entries import StoredEntry
from kb.entries import Entry, Problem
from service.matching.alignment import LineAlignment
from service.models.answer import MatchedLine
from service.ranking.query import AnalyzedQuery

MAX_MATCHED_LINES = 3
# An alignment is reported if it covers this fraction of the query line or of the entry line.
MATCHED_LINE_COVERAGE_THRESHOLD = 0.3


@dataclass(frozen=True, slots=True)
class ScoredResult:
    """An entry with the probability that it is the query's problem."""

    # The entry is usually loaded without its text and comments.
    stored: StoredEntry
    # The problem that the query matched. It may belong to a duplicate of the entry.
    problem: Problem
    confidence: float
    # Sorted best first.
    matched_lines: tuple[MatchedLine, ...]
    duplicate_urls: tuple[str, ...] = ()
    # Set by `apply_corrections`: the URL of the comment that a curator picked as the fix, and whether a
    # curator has hidden a step.
    picked_fix_url: str | None = None
    has_hidden_steps: bool = False


def select_matched_lines(query: AnalyzedQuery, alignments: list[LineAlignment]) -> tuple[MatchedLine, ...]:
    """Return the best of the sorted `alignments`, using each line of `query` and of the entry only once."""
    entry_lines_by_query_line: dict[int, str] = {}
    for alignment in alignments:
        coverage = max(alignment.comparison.query_coverage, alignment.comparison.entry_coverage)
        is_entry_line_used = alignment.entry_line in entry_lines_by_query_line.values()
        if coverage >= MATCHED_LINE_COVERAGE_THRESHOLD and not is_entry_line_used:
            entry_lines_by_query_line.setdefault(alignment.query_line_index, alignment.entry_line)
    matched_lines = [
        MatchedLine(query.lines[query_line_index].text, entry_line)
        for query_line_index, entry_line in entry_lines_by_query_line.items()
    ]
    return tuple(matched_lines[:MAX_MATCHED_LINES])


def find_matched_problem(entry: Entry, matched_lines: tuple[MatchedLine, ...]) -> Problem:
    """Return the problem of `entry` whose symptoms contain one of `matched_lines`, or its main problem."""
    for matched_line in matched_lines:
        for problem in entry.problems:
            if any(matched_line.theirs in symptom for symptom in problem.symptoms):
                return problem
    return get_main_problem(entry)


def get_main_problem(entry: Entry) -> Problem:
    """Return the first problem of `entry`, or an empty one if it has none."""
    return entry.problems[0] if entry.problems else Problem()
