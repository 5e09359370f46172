"""Usage reports: question counts, outcomes and votes. All dates are UTC."""

import csv
import io
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_, case, exists, func, select

from indexer.store.schema import answers, pastes, votes
from kb.errors import CasebookError
from kb.paste import Paste
from kb.text.tokenization import mask_variable_values
from service.answering.pipeline import AnswerPipeline
from service.history.store import SECONDS_PER_DAY, UNEXPIRED_PASTE_JOIN, AnswerStore
from service.models.principal import Principal

DEFAULT_PERIOD_DAYS = 30
MAX_PERIOD_DAYS = 3660
# An error is spiking if its question count in the last 24 hours is at least SPIKE_COUNT_THRESHOLD, and at
# least SPIKE_RATIO_THRESHOLD times its daily mean over the preceding BASELINE_DAYS.
SPIKE_COUNT_THRESHOLD = 3
SPIKE_RATIO_THRESHOLD = 3
BASELINE_DAYS = 7
_MAX_DRAFT_LINES = 3
_UNIX_EPOCH = date(1970, 1, 1)

_HAS_HELPFUL_VOTE = exists().where(votes.c.question_id == answers.c.id, votes.c.helped)
_IS_TOP_MATCH_REJECTED = exists().where(
    votes.c.question_id == answers.c.id, votes.c.entry_id == answers.c.entry_id, ~votes.c.helped
)


@dataclass(frozen=True, slots=True)
class DailyCounts:
    """One day's questions. Each counts as `confirmed_helpful` if a match helped, otherwise by its outcome."""

    day: date
    questions: int = 0
    fix_offered: int = 0
    confirmed_helpful: int = 0
    known_unfixed: int = 0
    unknown: int = 0


@dataclass(frozen=True, slots=True)
class EntryUsage:
    """An entry's counts in a period. `hits` counts the `known` answers whose top match it was."""

    id: str
    source: str
    title: str
    url: str
    hits: int
    helped: int
    not_my_problem: int


@dataclass(frozen=True, slots=True)
class ErrorGroup:
    """The pastes of one error."""

    error: str
    count: int
    askers: int
    last_asked: datetime
    # The latest answer, for `UsageReporter.draft_case` and `Application.get_turn`.
    answer_id: str
    # For a spike, the mean number of questions per day in the baseline period.
    usual: float = 0.0


@dataclass(frozen=True, slots=True)
class _EntryCounts:
    """Hits, helpful votes and unhelpful votes, each by entry id."""

    hits: Counter[str]
    helped: Counter[str]
    rejected: Counter[str]


class UsageReporter:
    """Computes usage reports. Every method requires `principal` to be an administrator.

    A period runs from `start` to `end` inclusive, and defaults to the last DEFAULT_PERIOD_DAYS days.
    """

    def __init__(self, pipeline: AnswerPipeline, answer_store: AnswerStore) -> None:
        self._pipeline = pipeline
        self._answer_store = answer_store

    def get_daily_counts(
        self, principal: Principal, start: date | None = None, end: date | None = None
    ) -> list[DailyCounts]:
        """Return the counts of each day from `start` to `end`, including days without questions."""
        start, end = _resolve_period(start, end)
        category_column = case((_HAS_HELPFUL_VOTE, "confirmed_helpful"), else_=answers.c.outcome)
        questions = (
            select(answers.c.day, category_column.label("category"))
            .where(_build_period_condition(start, end))
            .subquery()
        )
        query = select(questions, func.count()).group_by(*questions.c)
        counts_by_day: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for iso_day, category, count in self._fetch_rows(principal, query):
            counts_by_day[iso_day][category] = count
        daily_counts = []
        for offset in range((end - start).days + 1):
            day = start + timedelta(days=offset)
            counts = counts_by_day[day.isoformat()]
            daily_counts.append(DailyCounts(day, sum(counts.values()), **counts))
        return daily_counts

    def export_csv(self, principal: Principal, start: date | None = None, end: date | None = None) -> str:
        """Return the daily counts from `start` to `end` as CSV.

        Cells contain only dates and counts, so they need no escaping against formula injection.
        """
        output = io.StringIO()
        writer = csv.writer(output)
        writer.writerow(field.name for field in fields(DailyCounts))
        writer.writerows(map(astuple, self.get_daily_counts(principal, start, end)))
        return output.getvalue()

    def list_most_hit_entries(
        self, principal: Principal, start: date | None = None, end: date | None = None, limit: int = 10
    ) -> list[EntryUsage]:
        """Return the `limit` entries with the most hits from `start` to `end`."""
        counts = self._count_hits_and_votes(principal, start, end)
        return self._rank_entries(principal, counts.hits, counts, limit)

    def list_downvoted_entries(
        self, principal: Principal, start: date | None = None, end: date | None = None, limit: int = 10
    ) -> list[EntryUsage]:
        """Return the `limit` entries with the most unhelpful votes from `start` to `end`."""
        counts = self._count_hits_and_votes(principal, start, end)
        return self._rank_entries(principal, counts.rejected, counts, limit)

    def list_unanswered_errors(
        self, principal: Principal, start: date | None = None, end: date | None = None, limit: int = 20
    ) -> list[ErrorGroup]:
        """Return the `limit` most frequent stored errors that were unknown or had their match rejected."""
        is_unanswered = and_(
            (answers.c.outcome == "unknown") | _IS_TOP_MATCH_REJECTED,
            ~_HAS_HELPFUL_VOTE,
            _build_period_condition(*_resolve_period(start, end)),
        )
        rows = self._fetch_rows(principal, _build_error_group_query(is_unanswered).limit(limit))
        return [group for row in rows if (group := self._build_error_group(row))]

    def list_spiking_errors(self, principal: Principal, limit: int = 10) -> list[ErrorGroup]:
        """Return up to `limit` errors whose count in the last 24 hours exceeds the spike thresholds."""
        window_start = time.time() - SECONDS_PER_DAY
        baseline_start = window_start - BASELINE_DAYS * SECONDS_PER_DAY
        baseline_query = _build_error_group_query(answers.c.asked_at.between(baseline_start, window_start))
        daily_means = {
            row.error_hash: row.question_count / BASELINE_DAYS
            for row in self._fetch_rows(principal, baseline_query)
        }
        recent_query = _build_error_group_query(answers.c.asked_at > window_start)
        spikes = [
            row
            for row in self._fetch_rows(principal, recent_query.having(func.count() >= SPIKE_COUNT_THRESHOLD))
            if row.question_count >= SPIKE_RATIO_THRESHOLD * daily_means.get(row.error_hash, 0)
        ]
        groups = (self._build_error_group(row, daily_means.get(row.error_hash, 0)) for row in spikes[:limit])
        return [group for group in groups if group]

    def draft_case(self, answer_id: str, principal: Principal) -> str:
        """Return a draft case file for the error in the paste of `answer_id`."""
        # Imported here to keep the YAML and Markdown parsers out of the start-up of `casebook ask`.
        from kb.case_format.drafts import draft_case_from_error

        principal.require_admin()
        content = self._answer_store.get_record(answer_id).private_content
        if content is None:
            raise CasebookError("That paste is no longer kept, so there is nothing to draft a case from.")
        primary_line, *other_lines = content.state.paste.failures[0][:_MAX_DRAFT_LINES]
        cause_lines = [line.text for line in other_lines if line.role == "cause"]
        return draft_case_from_error([primary_line.text, *cause_lines])

    def export_labelled_queries(self, principal: Principal) -> Iterator[str]:
        """Return the stored pastes that have votes, as newline-terminated JSON lines for `casebook eval`.

        A match is labelled by the majority of its votes. A tie produces no label.
        """
        net_votes_column = func.sum(case((votes.c.helped, 1), else_=-1))
        query = (
            select(votes.c.question_id, votes.c.entry_id, net_votes_column)
            .group_by(votes.c.question_id, votes.c.entry_id)
            .having(net_votes_column != 0)
        )
        labels_by_question: dict[str, dict[str, list[str]]] = {}
        for question_id, entry_id, net_votes in self._fetch_rows(principal, query):
            if stored := self._pipeline.knowledge_base.store.entries.find_by_id(entry_id, principal.scope):
                labels = labels_by_question.setdefault(question_id, {"relevant": [], "irrelevant": []})
                labels["relevant" if net_votes > 0 else "irrelevant"].append(stored.entry.url)
        has_votes = answers.c.id.in_(select(votes.c.question_id))
        records = self._answer_store.list_unexpired_records(has_votes, limit=None)
        return (
            _format_labelled_query(
                record.id, record.private_content.state.paste, labels_by_question[record.id]
            )
            for record in reversed(records)
            if record.private_content and record.id in labels_by_question
        )

    def _count_hits_and_votes(
        self, principal: Principal, start: date | None, end: date | None
    ) -> _EntryCounts:
        is_in_period = _build_period_condition(*_resolve_period(start, end))
        hit_query = (
            select(answers.c.entry_id, func.count())
            .where(is_in_period, answers.c.entry_id.is_not(None))
            .group_by(answers.c.entry_id)
        )
        vote_query = (
            select(votes.c.entry_id, func.count())
            .join(answers, answers.c.id == votes.c.question_id)
            .where(is_in_period)
            .group_by(votes.c.entry_id)
        )
        return _EntryCounts(
            hits=self._fetch_counts(principal, hit_query),
            helped=self._fetch_counts(principal, vote_query.where(votes.c.helped)),
            rejected=self._fetch_counts(principal, vote_query.where(~votes.c.helped)),
        )

    def _rank_entries(
        self, principal: Principal, sort_counts: Counter[str], counts: _EntryCounts, limit: int
    ) -> list[EntryUsage]:
        """Return the `limit` visible entries with the highest `sort_counts`, each with its `counts`."""
        entry_store = self._pipeline.corrections.get_entry_store()
        ranked: list[EntryUsage] = []
        for entry_id, _ in sort_counts.most_common():
            if len(ranked) >= limit:
                break
            if stored := entry_store.find_by_id(entry_id, principal.scope):
                ranked.append(
                    EntryUsage(
                        id=entry_id,
                        source=stored.source,
                        title=stored.entry.title,
                        url=stored.entry.url,
                        hits=counts.hits[entry_id],
                        helped=counts.helped[entry_id],
                        not_my_problem=counts.rejected[entry_id],
                    )
                )
        return ranked

    def _build_error_group(self, row: Row[Any], daily_mean: float = 0.0) -> ErrorGroup | None:
        """Convert a `row` of the error group query. Return None if its latest paste is no longer stored."""
        is_latest = (pastes.c.error_hash == row.error_hash) & (answers.c.asked_at == row.last_asked_at)
        records = self._answer_store.list_unexpired_records(is_latest, limit=1)
        content = records[0].private_content if records else None
        if not content:
            return None
        return ErrorGroup(
            error=mask_variable_values(content.state.paste.lines[0].text),
            count=row.question_count,
            askers=row.principal_count,
            last_asked=datetime.fromtimestamp(row.last_asked_at, UTC).replace(microsecond=0),
            answer_id=records[0].id,
            usual=round(daily_mean, 1),
        )

    def _fetch_counts(self, principal: Principal, query: Select[*tuple[Any, ...]]) -> Counter[str]:
        """Return the (entry id, count) rows of `query` as a counter."""
        counts: Counter[str] = Counter()
        for entry_id, count in self._fetch_rows(principal, query):
            counts[entry_id] = count
        return counts

    def _fetch_rows(
        self, principal: Principal, query: Select[*tuple[Any, ...]]
    ) -> list[Row[*tuple[Any, ...]]]:
        """Require `principal` to be an administrator, and return the rows of `query`."""
        principal.require_admin()
        with self._pipeline.activity_database.engine.connect() as connection:
            return list(connection.execute(query))


def _resolve_period(start: date | None, end: date | None) -> tuple[date, date]:
    """Return `start` and `end` with defaults applied, or raise if the period is reversed or too long."""
    end = end or datetime.now(UTC).date()
    start = start or date.fromordinal(max(1, end.toordinal() - DEFAULT_PERIOD_DAYS + 1))
    if start > end:
        raise CasebookError(f"The period starts on {start}, after its end on {end}.")
    if (end - start).days >= MAX_PERIOD_DAYS:
        raise CasebookError(f"The period from {start} to {end} is over ten years. Choose a shorter one.")
    return start, end


def _build_period_condition(start: date, end: date) -> ColumnElement[bool]:
    """Return the SQL condition for questions from `start` to `end` inclusive, excluding follow-ups."""
    start_time = (start - _UNIX_EPOCH).days * SECONDS_PER_DAY
    end_time = ((end - _UNIX_EPOCH).days + 1) * SECONDS_PER_DAY
    return and_(
        answers.c.asked_at >= start_time, answers.c.asked_at < end_time, answers.c.outcome.is_not(None)
    )


def _build_error_group_query(condition: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Return a query that groups unexpired pastes satisfying `condition` by error, most frequent first."""
    question_count = func.count().label("question_count")
    principal_count = func.count(pastes.c.principal_name.distinct()).label("principal_count")
    last_asked_at = func.max(answers.c.asked_at).label("last_asked_at")
    return (
        select(pastes.c.error_hash, question_count, principal_count, last_asked_at)
        .select_from(answers.join(pastes, UNEXPIRED_PASTE_JOIN))
        .where(condition, pastes.c.error_hash.is_not(None))
        .group_by(pastes.c.error_hash)
        .order_by(question_count.desc(), last_asked_at.desc())
    )


def _format_labelled_query(question_id: str, paste: Paste, labels: dict[str, list[str]]) -> str:
    kind = "prose" if paste.is_prose else "paste"
    return json.dumps({"id": question_id, "text": paste.text, "kind": kind, **labels}) + "\n"
