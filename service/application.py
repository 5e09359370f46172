"""The application facade: the only entry point for the API, web, Slack, MCP and GitHub interfaces."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from indexer.models.progress import SyncReport
from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.settings import read_settings
from indexer.store.entries import StoredEntry
from indexer.store.sources import SourceSummary
from kb.errors import NotFoundError
from kb.paste import parse_paste
from kb.paste.cleaning import clean_text
from kb.text.redaction import redact_secrets
from service.answering.pipeline import AnswerPipeline, generate_answer_id
from service.history.models import AnswerRecord, ConversationState
from service.history.rebuild import AnswerRebuilder
from service.history.recorder import AnswerRecorder, RetentionSettings
from service.history.store import MAX_CONVERSATION_TURNS, AnswerStore
from service.history.tried_remedies import compute_remedy_key, mark_tried_remedies
from service.models.answer import Answer
from service.models.filters import Filters
from service.models.limits import DEFAULT_LIMIT
from service.models.principal import Principal
from service.models.turn import Turn
from service.store.idempotency import IdempotencyKeyStore
from service.store.slack_threads import ThreadStateStore

# The methods that need these packages, `service.conversation` or `service.rendering` import them on first
# use, which keeps them off the start-up of `casebook ask`.
if TYPE_CHECKING:
    from service.curation.usage import UsageReporter
    from service.summaries.llm_client import SummaryGenerator

# A longer message in a conversation is reduced to the excerpt of its paste.
_MAX_MESSAGE_CHARS = 2000
# More threads only contend for the GIL: 16 have two thirds of the throughput of 3.
_MAX_CONCURRENT_ANSWERS = 3
# After this timeout a request runs without a slot, as the holders may be blocked on a database or an index.
_SLOT_TIMEOUT_SECONDS = 1


class Application:
    """Adds authorization, history, conversations and votes to the answers of `pipeline`."""

    def __init__(self, pipeline: AnswerPipeline) -> None:
        # Only for the composition roots: the server, the command line, evaluation and tests.
        self.pipeline = pipeline
        self.corrections = pipeline.corrections
        self.data_directory = pipeline.knowledge_base.data_directory
        self.paste_retention_days = read_settings(RetentionSettings, self.data_directory).keep_pastes_days
        self.idempotency_keys = IdempotencyKeyStore(pipeline.activity_database.engine)
        self.slack_thread_states = ThreadStateStore(pipeline.activity_database.engine)
        self._knowledge_base = pipeline.knowledge_base
        self._answer_store = AnswerStore(pipeline.activity_database)
        self._answer_slots = threading.Semaphore(_MAX_CONCURRENT_ANSWERS)

    @cached_property
    def usage(self) -> UsageReporter:
        """Return the usage reports for administrators."""
        from service.curation.usage import UsageReporter

        return UsageReporter(self.pipeline, self._answer_store)

    @cached_property
    def summary_generator(self) -> SummaryGenerator:
        """Return the summary generator, whose settings are read on first access."""
        from service.summaries.llm_client import SummaryGenerator, SummarySettings

        return SummaryGenerator(read_settings(SummarySettings, self.data_directory))

    @property
    def _recorder(self) -> AnswerRecorder:
        """Return a recorder with the current `paste_retention_days`."""
        return AnswerRecorder(self._answer_store, self.paste_retention_days)

    def answer_message(
        self,
        text: str,
        principal: Principal,
        *,
        limit: int = DEFAULT_LIMIT,
        filters: Filters | None = None,
        conversation: str | None = None,
    ) -> Answer:
        """Answer `text` with up to `limit` matches that satisfy `filters`, and record the answer.

        With `conversation`, the id of a conversation that `principal` owns, `text` may be a follow-up.
        """
        if conversation:
            return self._continue_conversation(text, principal, limit, filters, conversation)
        scope = (filters or Filters()).restrict_scope(principal.scope)
        paste = parse_paste(text)
        with self._acquire_answer_slot():
            answer = self.pipeline.answer_query(paste, limit, scope, is_internal=principal.is_internal)
            answer = replace(answer, conversation=generate_answer_id())
            state = ConversationState(paste, filters, environment=answer.error.environment)
            self._recorder.record_answer(answer, principal, state)
        return answer

    def preview_answer(
        self, text: str, scope: Scope, *, limit: int = DEFAULT_LIMIT, excluded_url: str | None = None
    ) -> Answer:
        """Return the answer to `text` with up to `limit` matches in `scope`, without recording it.

        The entries at `excluded_url` are not matched, so that an indexed issue does not answer itself.
        """
        excluded_ids = set()
        if excluded_url is not None:
            excluded_entries = self._knowledge_base.store.entries.find_by_url(
                excluded_url, UNRESTRICTED_SCOPE
            )
            excluded_ids = {stored_entry.id for stored_entry in excluded_entries}
        return self.pipeline.answer_query(parse_paste(text), limit, scope, skipped_ids=excluded_ids)

    def record_feedback(self, answer_id: str, match_id: str, helped: bool, principal: Principal) -> None:
        """Durably record whether `match_id` of `answer_id` helped. `principal` must be able to read it."""
        record = self._answer_store.get_record(answer_id)
        match_ids = {match.id for failure in record.answer.failures for match in failure.matches}
        if (
            match_id not in match_ids
            or self.corrections.get_entry_store().find_by_id(match_id, principal.scope) is None
        ):
            raise NotFoundError("That answer has no such match.")
        self._answer_store.record_vote(record.question_id, match_id, principal.name, helped)

    def get_shared_answer(self, answer_id: str, scope: Scope) -> Answer:
        """Return `answer_id` with the matches now visible in `scope`, and no paste text: `why` is empty."""
        record = self._answer_store.get_record(answer_id)
        rebuilder = AnswerRebuilder(self.pipeline, record, scope, include_private=False)
        return rebuilder.build_answer(is_internal=scope.sources is None)

    def get_shared_recommendation(self, answer_id: str, principal: Principal) -> Answer:
        """Return the shared `answer_id` with only its top match, as `principal` was shown it.

        The remedies that `principal` had already tried are marked as tried.
        """
        answer = self.get_shared_answer(answer_id, principal.scope)
        private_matches = self.get_turn(answer_id, principal).answer.matches
        tried_keys = {compute_remedy_key(remedy) for match in private_matches for remedy in match.tried}
        top_matches = tuple(mark_tried_remedies(match, tried_keys) for match in answer.matches[:1])
        return replace(answer, matches=top_matches)

    def get_turn(self, answer_id: str, principal: Principal) -> Turn:
        """Return the turn of `answer_id`, with its paste if `principal` is its owner or an administrator."""
        return self._build_turn(self._answer_store.get_record(answer_id), principal)

    def get_conversation(self, conversation_id: str, principal: Principal) -> list[Turn]:
        """Return the latest MAX_CONVERSATION_TURNS turns of `conversation_id`, oldest first.

        `principal` must be the conversation's owner or an administrator.
        """
        records = self._get_conversation_records(conversation_id, principal)
        return [self._build_turn(record, principal) for record in reversed(records)]

    def list_recent_turns(
        self, principal: Principal, limit: int = 20, *, all_principals: bool = False
    ) -> list[Turn]:
        """Return the latest `limit` pastes of `principal`, newest first, without follow-ups.

        `all_principals` includes every principal's pastes, and requires an administrator.
        """
        if all_principals:
            principal.require_admin()
        records = self._recorder.list_recent_records(None if all_principals else principal.name, limit)
        return [self._build_turn(record, principal) for record in records]

    def delete_conversation(self, conversation_id: str, principal: Principal) -> int:
        """Delete the messages of `conversation_id` and return their count. Shared links and totals remain."""
        # Raises unless `principal` may access the conversation.
        self._get_conversation_records(conversation_id, principal, limit=1)
        return self._answer_store.delete_pastes(conversation_id=conversation_id)

    def delete_pastes(self, principal: Principal, owner_name: str | None = None) -> int:
        """Delete the pastes of `owner_name`, or all pastes if it is None, and return their count.

        `principal` must be that owner or an administrator.
        """
        if owner_name != principal.name:
            principal.require_admin()
        return self._answer_store.delete_pastes(principal_name=owner_name)

    def delete_expired_pastes(self) -> None:
        """Delete expired pastes. Recording an answer also does, so a server schedules this for idle times."""
        self._answer_store.delete_expired_pastes()

    def get_entry(self, id_or_url: str, scope: Scope) -> StoredEntry:
        """Return the full entry `id_or_url` within `scope`, with corrections applied."""
        return self.pipeline.get_entry(id_or_url, scope)

    def list_entries(self, scope: Scope, limit: int, *, after: int = 0) -> list[StoredEntry]:
        """Return up to `limit` corrected entries in `scope` whose revision ids are greater than `after`."""
        return self.corrections.get_entry_store().get_page(scope, after, limit)

    def list_hidden_entry_ids(self) -> frozenset[str | None]:
        """Return the ids of the entries that an active correction hides."""
        return self.corrections.get_entry_store().hidden_entry_ids

    def get_source(self, name: str) -> Source:
        """Return the source called `name`, or raise CasebookError if there is none."""
        return self._knowledge_base.store.sources.get_source(name).source

    def list_sources(self, scope: Scope = UNRESTRICTED_SCOPE) -> list[Source]:
        """Return the sources in `scope`, in the order of their registration."""
        return [
            record.source
            for record in self._knowledge_base.store.sources.list_sources()
            if scope.sources is None or record.source.name in scope.sources
        ]

    def summarize_sources(self, scope: Scope) -> list[SourceSummary]:
        """Return the entry counts and the sync status of each source in `scope`."""
        return self._knowledge_base.store.sources.summarize_sources(scope)

    def get_public_scope(self) -> Scope:
        """Return the scope that contains only the public sources."""
        return self._knowledge_base.store.sources.get_public_scope()

    def apply_source_events(
        self, name: str, read_events: Callable[[SyncState], SourceEventStream], *, lock_timeout_seconds: float
    ) -> SyncReport:
        """Update the source `name` from `read_events`, which is called while the write lock is held.

        Raises BusyError if the lock is not acquired within `lock_timeout_seconds`.
        """
        return self._knowledge_base.apply_events(name, read_events, timeout_seconds=lock_timeout_seconds)

    def build_issue_report(self, answer: Answer, excerpt: str | None = None) -> str:
        """Return a redacted Markdown issue report for `answer`, whose first line is `# title`.

        `excerpt` is a `Turn.text` to include as the log.
        """
        from service.rendering.issue_report import render_issue_report

        return render_issue_report(answer, excerpt)

    @contextmanager
    def _acquire_answer_slot(self) -> Iterator[None]:
        """Limit concurrency for the block, which runs regardless after _SLOT_TIMEOUT_SECONDS."""
        is_acquired = self._answer_slots.acquire(timeout=_SLOT_TIMEOUT_SECONDS)
        try:
            yield
        finally:
            if is_acquired:
                self._answer_slots.release()

    def _continue_conversation(
        self, text: str, principal: Principal, limit: int, filters: Filters | None, conversation_id: str
    ) -> Answer:
        """Answer and record `text`, a follow-up or a new paste, as the next turn of `conversation_id`."""
        from service.conversation.handler import FollowUpHandler

        [previous] = self._get_conversation_records(conversation_id, principal, limit=1, allow_admin=False)
        previous_answer = self._build_turn(previous, principal).answer
        handler = FollowUpHandler(self.pipeline, principal, limit, previous_answer)
        # Redact credentials before any part of the message is parsed as an environment fact or stored.
        paste = parse_paste(text)
        message = redact_secrets(clean_text(text)) if len(text) <= _MAX_MESSAGE_CHARS else paste.text
        follow_up = handler.classify_message(message)
        state = previous.private_content.state if previous.private_content else None
        if state:
            filtered_state = replace(state, filters=filters or state.filters)
            result = handler.handle_follow_up(message, follow_up, filtered_state)
        else:
            result = handler.handle_follow_up_without_paste(follow_up)

        if result is None:
            result = handler.handle_new_paste(paste, follow_up, filters, state)
            answer = replace(result.answer, conversation=conversation_id)
            self._recorder.record_answer(answer, principal, result.state)
            return answer
        if vote := result.vote:
            self._answer_store.record_vote(previous.question_id, vote.match_id, principal.name, vote.helped)
        answer = replace(result.answer, conversation=conversation_id)
        self._recorder.record_answer(answer, principal, result.state, message.strip(), previous)
        return answer

    def _get_conversation_records(
        self,
        conversation_id: str,
        principal: Principal,
        limit: int = MAX_CONVERSATION_TURNS,
        *,
        allow_admin: bool = True,
    ) -> list[AnswerRecord]:
        """Return the latest `limit` records of `conversation_id`, newest first.

        Raises NotFoundError unless `principal` is the owner or, with `allow_admin`, an administrator.
        """
        records = self._answer_store.list_conversation_records(conversation_id, limit)
        if records and (records[0].principal_name == principal.name or (allow_admin and principal.is_admin)):
            return records
        raise NotFoundError("There is no such conversation, or it has expired. Paste the error again.")

    def _build_turn(self, record: AnswerRecord, principal: Principal) -> Turn:
        """Rebuild `record`, with its private content if `principal` is its owner or an administrator."""
        include_private = principal.is_admin or record.principal_name == principal.name
        rebuilder = AnswerRebuilder(self.pipeline, record, principal.scope, include_private=include_private)
        content = record.private_content if include_private else None
        return Turn(
            text=(content.message or content.state.paste.text) if content else None,
            answer=rebuilder.build_answer(is_internal=principal.is_internal),
            asked_at=datetime.fromtimestamp(record.asked_at, UTC).replace(microsecond=0),
            is_follow_up=record.question_id != record.id,
            principal_name=record.principal_name if include_private else None,
        )
