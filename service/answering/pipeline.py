"""The answer pipeline: the sequence of stages that converts a paste into an Answer."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace

from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from indexer.search.snapshot import ScopedIndex
from indexer.store.entries import StoredEntry
from kb.paste import Paste
from kb.text.environment import parse_environment
from service.answering.builder import MatchBuilder
from service.answering.snippets import select_snippets
from service.corrections.entry_store import CorrectedEntryStore
from service.corrections.manager import CorrectionManager, resolve_entry
from service.corrections.results import apply_corrections
from service.matching.classification import classify_matches
from service.matching.results import ScoredResult
from service.matching.verdict import decide_verdict
from service.matching.weights import Weights, load_active_weights
from service.models.answer import Answer, Error, ErrorLine, Failure, Notice
from service.models.limits import DEFAULT_LIMIT
from service.ranking.candidates import retrieve_candidates
from service.ranking.collapsing import collapse_duplicates
from service.ranking.query import analyze_query, get_query_type
from service.store.database import ActivityDatabase

MAX_OTHER_FAILURES = 4
# The number of results that are classified beyond the limit, to replace those that corrections remove.
OVERFETCH_RESULT_COUNT = 3
ANSWER_ID_BYTES = 16


class AnswerPipeline:
    """Answers queries from `knowledge_base`. `weights` replaces its active weights, for evaluation."""

    def __init__(self, knowledge_base: KnowledgeBase, weights: Weights | None = None) -> None:
        self.knowledge_base = knowledge_base
        self.activity_database = ActivityDatabase(knowledge_base)
        self.corrections = CorrectionManager(knowledge_base, self.activity_database)
        self._weights = weights

    def answer_query(
        self,
        paste: Paste,
        limit: int = DEFAULT_LIMIT,
        scope: Scope = UNRESTRICTED_SCOPE,
        *,
        environment: dict[str, str] | None = None,
        skipped_ids: Collection[str] = (),
        is_internal: bool = False,
    ) -> Answer:
        """Return the answer to `paste`, with up to `limit` matches in `scope` for each failure.

        `environment` replaces the one that `paste` states, and `skipped_ids` lists entries to omit. Internal
        notices are included if `is_internal` or if `scope` allows every source. The answer is not recorded.
        """
        index = self.knowledge_base.get_snapshot().restrict_to(scope)
        entry_store = self.corrections.get_entry_store()
        if environment is None:
            environment = parse_environment(paste.text, index.snapshot.vocabulary)
        match_builder = MatchBuilder(entry_store, index, scope, environment)

        failures = []
        for failure_paste in split_failures(paste):
            results = self._search_entries(failure_paste, index, entry_store, limit, skipped_ids)
            results = select_snippets(failure_paste, results, entry_store)
            matches, regression_ids = match_builder.build_matches(results)
            failure = decide_verdict(_build_error(failure_paste, environment), matches, regression_ids)
            failures.append(replace(failure, matches=failure.matches[:limit]))
        notices = entry_store.find_notices(paste, is_internal=is_internal or scope.sources is None)
        return _build_answer(failures, notices)

    def _search_entries(
        self,
        paste: Paste,
        index: ScopedIndex,
        entry_store: CorrectedEntryStore,
        limit: int,
        skipped_ids: Collection[str],
    ) -> list[ScoredResult]:
        """Return the results for `paste` in `index`, best first. There may be more than `limit`."""
        fetch_limit = _compute_fetch_limit(limit, skipped_ids, entry_store)
        query = analyze_query(paste, index)
        candidates = retrieve_candidates(query, index)
        if candidates is None:
            return []
        weights = self._weights or load_active_weights(index.snapshot.properties.get("weights"))
        scores = weights.get_ranker(get_query_type(paste)).score_candidates(candidates.features)
        groups = collapse_duplicates(candidates, scores, fetch_limit)
        results = classify_matches(candidates, scores, groups, weights, entry_store)
        results = apply_corrections(paste, results, entry_store)
        return [result for result in results if result.stored.id not in skipped_ids]

    def find_results(self, paste: Paste, index: ScopedIndex, limit: int) -> list[ScoredResult]:
        """Return the results for `paste` in `index` without a verdict. There may be more than `limit`."""
        return self._search_entries(paste, index, self.corrections.get_entry_store(), limit, skipped_ids=())

    def get_entry(self, id_or_url: str, scope: Scope = UNRESTRICTED_SCOPE) -> StoredEntry:
        """Return the full, corrected entry `id_or_url` in `scope`. A case is preferred to its thread."""
        return resolve_entry(self.corrections.get_entry_store(), id_or_url, scope)


def generate_answer_id() -> str:
    """Return an unguessable id. It is hexadecimal, so a command line cannot mistake it for an option."""
    return secrets.token_hex(ANSWER_ID_BYTES)


def split_failures(paste: Paste) -> list[Paste]:
    """Return `paste`, then a paste with only the key lines of each of its other failures."""
    pastes = [paste]
    for lines in paste.failures[1 : 1 + MAX_OTHER_FAILURES]:
        text = "\n".join(line.text for line in sorted(lines, key=lambda line: line.number))
        pastes.append(replace(paste, text=text, lines=lines, failures=(lines,), frames=()))
    return pastes


def _compute_fetch_limit(limit: int, skipped_ids: Collection[str], entry_store: CorrectedEntryStore) -> int:
    """Return how many results to classify, so that `limit` remain after skipping and corrections."""
    fetch_limit = limit + len(skipped_ids)
    if entry_store.can_exclude_entries:
        fetch_limit += OVERFETCH_RESULT_COUNT
    return fetch_limit


def _build_error(paste: Paste, environment: dict[str, str]) -> Error:
    return Error(tuple(ErrorLine(line.number, line.text) for line in paste.lines), environment)


def _build_answer(failures: Sequence[Failure], notices: tuple[Notice, ...]) -> Answer:
    """Return an answer for the first of `failures`, with those of the rest that are different problems."""
    main_failure, *other_failures = failures
    return Answer(
        main_failure.verdict,
        main_failure.confidence,
        main_failure.error,
        main_failure.question,
        main_failure.matches,
        id=generate_answer_id(),
        other_failures=tuple(
            failure for failure in other_failures if not _is_same_known_problem(failure, main_failure)
        ),
        notices=notices,
    )


def _is_same_known_problem(left: Failure, right: Failure) -> bool:
    return left.verdict == right.verdict == "known" and left.matches[0].id == right.matches[0].id
