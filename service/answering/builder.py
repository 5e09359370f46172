"""Builds the public `Match` of an entry: its resolution, version advice and notes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from indexer.models.scope import Scope
from indexer.search.snapshot import ScopedIndex
from indexer.store.entries import StoredEntry
from kb.entries import ISO_DATE_CHARS, Citation, Entry, Problem, Resolution, Step
from kb.text.cautions import build_caution
from service.answering.releases import infer_fix_version
from service.answering.version_advice import build_age_warnings, build_version_advice
from service.matching.results import ScoredResult
from service.matching.verdict import CONFIDENCE_DECIMALS
from service.models.answer import Match, MatchedLine
from service.models.entry_reader import EntryReader

PICKED_FIX_NOTE = "A curator chose this comment as the fix."


class BuiltMatch(NamedTuple):
    """A match, and whether the user's version should already contain its fix."""

    match: Match
    is_regression: bool


@dataclass(frozen=True, slots=True)
class MatchBuilder:
    """Builds the matches of one answer, reading linked comments and release notes within `scope`."""

    entry_reader: EntryReader
    index: ScopedIndex
    scope: Scope
    # The versions and hardware that the query states, by name.
    environment: dict[str, str]

    def build_matches(self, results: Iterable[ScoredResult]) -> tuple[list[Match], set[str]]:
        """Return one match for each distinct entry in `results`, and the ids of the possible regressions."""
        results_by_id = {result.stored.id: result for result in results}
        matches = []
        regression_ids = set()
        for result in results_by_id.values():
            match, is_regression = self.build_match(
                result.stored,
                result.problem,
                confidence=result.confidence,
                matched_lines=result.matched_lines,
                duplicate_urls=result.duplicate_urls,
                picked_fix_url=result.picked_fix_url,
            )
            matches.append(match)
            if is_regression:
                regression_ids.add(match.id)
        return matches, regression_ids

    def build_match(
        self,
        stored: StoredEntry,
        problem: Problem,
        *,
        confidence: float,
        matched_lines: tuple[MatchedLine, ...],
        duplicate_urls: tuple[str, ...],
        picked_fix_url: str | None,
    ) -> BuiltMatch:
        """Return the match for `problem` of the entry `stored`.

        `picked_fix_url` is the comment that a curator picked as the fix of the entry's main problem, if any.
        """
        entry = stored.entry
        problem_index = _get_problem_index(entry, problem)
        problem = infer_fix_version(stored, problem, self.index, self.entry_reader)
        resolution = self._expand_comment_reference(problem)
        advice = build_version_advice(resolution, problem.fixed_in, self.environment, entry.url)

        notes = []
        if problem_index == 0 and [step.citation.url for step in advice.resolution.steps] == [picked_fix_url]:
            notes.append(PICKED_FIX_NOTE)
        notes += advice.notes
        if entry.superseded_by:
            notes.append(f"Superseded by {entry.superseded_by}.")
        notes += build_age_warnings(advice.resolution, entry.date, date.today())
        match = Match(
            id=stored.id,
            kind=entry.kind,
            source=stored.source,
            title=entry.title,
            url=entry.url,
            confidence=round(confidence, CONFIDENCE_DECIMALS),
            why=matched_lines,
            cause=problem.cause,
            resolution=advice.resolution,
            notes=tuple(notes),
            duplicates=duplicate_urls,
            date=entry.date and entry.date[:ISO_DATE_CHARS],
            seen_on=entry.seen_on,
            fixed_in=problem.fixed_in,
            problem=problem_index,
        )
        return BuiltMatch(match, advice.is_regression)

    def _expand_comment_reference(self, problem: Problem) -> Resolution:
        """Return the resolution of `problem`, with the steps of any comment that it links to appended."""
        resolution = problem.resolution
        comment_url = problem.refers_to
        if comment_url is None:
            return resolution
        for stored in self.entry_reader.find_by_url(comment_url, Scope(self.scope.sources)):
            if steps := _extract_comment_steps(stored.entry, comment_url):
                return replace(resolution, steps=tuple(dict.fromkeys((*resolution.steps, *steps))))
        return resolution


def _get_problem_index(entry: Entry, problem: Problem) -> int:
    """Return the index of the object `problem` in `entry`, or 0 if it is a copy or a duplicate's problem."""
    return next((index for index, entry_problem in enumerate(entry.problems) if entry_problem is problem), 0)


def _extract_comment_steps(entry: Entry, comment_url: str) -> list[Step]:
    """Return the resolution steps of `entry` that cite `comment_url`, or else that comment as one step."""
    steps = [
        step
        for problem in entry.problems
        for step in problem.resolution.steps
        if step.citation.url == comment_url
    ]
    if steps:
        return steps
    for comment in entry.comments:
        if comment.url == comment_url and not comment.minimized:
            citation = Citation(
                comment_url, comment.author, comment.role, comment.date and comment.date[:ISO_DATE_CHARS]
            )
            steps.append(Step(comment.text, citation, build_caution(comment.text)))
    return steps
