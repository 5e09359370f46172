"""Reconstruction of a stored answer from the entries that a principal may currently read."""

from collections.abc import Iterator
from dataclasses import replace

from indexer.models.scope import Scope
from indexer.store.entries import StoredEntry
from kb.entries import Problem
from service.answering.builder import MatchBuilder
from service.answering.pipeline import AnswerPipeline
from service.history.models import AnswerRecord, FailureDetails, StoredFailure, StoredMatch
from service.history.tried_remedies import mark_tried_remedies
from service.models.answer import Answer, Error, Failure, Match, MatchedLine, Notice
from service.models.question import ClarifyingQuestion
from service.models.remedies import list_remedies
from service.models.verdict import get_verdict


class AnswerRebuilder:
    """Rebuilds `record` within `scope`. Text from the paste is included only with `include_private`."""

    def __init__(
        self, pipeline: AnswerPipeline, record: AnswerRecord, scope: Scope, *, include_private: bool
    ) -> None:
        self._pipeline = pipeline
        self._record = record
        self._scope = scope
        self._include_private = include_private
        self._entry_store = pipeline.corrections.get_entry_store()
        self._visible_content = record.private_content if include_private else None

    def build_answer(self, *, is_internal: bool) -> Answer:
        """Return the rebuilt answer, with internal notices only if `is_internal`."""
        stored_failures = self._record.answer.failures
        main_failure, *other_failures = [
            self._build_failure(index, stored_failure) for index, stored_failure in enumerate(stored_failures)
        ]
        if not self._visible_content:
            other_failures = [failure for failure in other_failures if failure.verdict != "unknown"]
        reply = None
        # The reply may quote any matched entry, so it is omitted if one of them is no longer visible.
        if self._visible_content and _has_all_matches(main_failure, stored_failures[0]):
            reply = self._visible_content.reply
        return Answer(
            main_failure.verdict,
            main_failure.confidence,
            main_failure.error,
            main_failure.question,
            main_failure.matches,
            id=self._record.id,
            conversation=self._record.conversation_id if self._include_private else None,
            other_failures=tuple(other_failures),
            reply=reply,
            notices=self._find_notices(is_internal),
        )

    def _find_notices(self, is_internal: bool) -> tuple[Notice, ...]:
        """Return the active notices that match the paste, or the recorded ones if it is not stored."""
        content = self._record.private_content
        if not content:
            return self._entry_store.get_notices(self._record.answer.notice_ids, is_internal)
        return self._entry_store.find_notices(content.state.paste, is_internal=is_internal)

    def _build_failure(self, failure_index: int, stored_failure: StoredFailure) -> Failure:
        """Rebuild `stored_failure`, which is at `failure_index` in the record."""
        content = self._record.private_content
        details = content.failure_details[failure_index] if content else None
        error = details.error if details and self._include_private else Error((), {})
        index = self._pipeline.knowledge_base.get_snapshot().restrict_to(self._scope)
        builder = MatchBuilder(self._entry_store, index, self._scope, error.environment)
        matches = tuple(self._build_matches(stored_failure, details, builder))
        if not matches:
            return Failure("unknown", 0.0, error, None, ())

        top_match = matches[0]
        verdict = stored_failure.verdict
        if top_match.id != stored_failure.matches[0].id and verdict != "unknown":
            # A different top match can lower the stored verdict, but never raise it.
            top_match_verdict = get_verdict(top_match.confidence)
            if top_match_verdict != "known":
                verdict = top_match_verdict
        failure = Failure(verdict, top_match.confidence, error, None, matches)
        if (
            details
            and details.question
            and self._include_private
            and _has_all_matches(failure, stored_failure)
        ):
            question = ClarifyingQuestion(details.question, details.option_ids, details.asked_product)
            return replace(failure, question=question)
        return failure

    def _build_matches(
        self, stored_failure: StoredFailure, details: FailureDetails | None, builder: MatchBuilder
    ) -> Iterator[Match]:
        """Yield the matches of `stored_failure` that are still in scope and not excluded by a correction."""
        for match_index, stored_match in enumerate(stored_failure.matches):
            line_pairs = details.matched_lines[match_index] if details else ()
            query_lines = [line.text for line in details.error.lines[:1]] if details else []
            query_lines += [query_line for query_line, _ in line_pairs[:1]]
            stored = self._entry_store.find_by_id(stored_match.id, self._scope)
            if stored is None or self._entry_store.is_entry_excluded(stored_match.id, query_lines):
                continue
            duplicates = self._find_visible_duplicates(stored_match)
            duplicate_urls = tuple(dict.fromkeys(duplicate.entry.url for duplicate in duplicates))
            matched_lines: tuple[MatchedLine, ...] = ()
            # An entry line discloses the query line that it matched, and may come from any duplicate.
            if self._include_private and len(duplicate_urls) == len(stored_match.duplicate_urls):
                matched_lines = tuple(
                    MatchedLine(query_line, entry_line) for query_line, entry_line in line_pairs
                )
            match = builder.build_match(
                stored,
                _select_problem(stored_match, stored, duplicates),
                confidence=stored_match.confidence,
                matched_lines=matched_lines,
                duplicate_urls=duplicate_urls,
                picked_fix_url=self._entry_store.get_picked_fix_url(stored.id),
            ).match
            if self._visible_content:
                match = mark_tried_remedies(match, self._visible_content.state.tried_remedy_keys)
            yield match

    def _find_visible_duplicates(self, stored_match: StoredMatch) -> list[StoredEntry]:
        return [
            duplicate
            for url in stored_match.duplicate_urls
            for duplicate in self._entry_store.find_by_url(url, Scope(self._scope.sources))
            if duplicate.entry.url == url
        ]


def _select_problem(stored_match: StoredMatch, stored: StoredEntry, duplicates: list[StoredEntry]) -> Problem:
    """Return the matched problem of `stored` or, if it has no fix, the one cited from `duplicates`."""
    problems = stored.entry.problems or (Problem(),)
    matched_problem = problems[
        stored_match.problem_index if stored_match.problem_index < len(problems) else 0
    ]
    if matched_problem.resolution.steps:
        return matched_problem
    for duplicate in duplicates:
        for problem in duplicate.entry.problems:
            first_step_urls = [remedy.steps[0].citation.url for remedy in list_remedies(problem.resolution)]
            if stored_match.first_step_url in first_step_urls:
                return problem
    return matched_problem


def _has_all_matches(failure: Failure, stored_failure: StoredFailure) -> bool:
    """Return whether `failure` still has every match and duplicate of `stored_failure`."""
    expected = [(match.id, match.duplicate_urls) for match in stored_failure.matches]
    return [(match.id, match.duplicates) for match in failure.matches] == expected
