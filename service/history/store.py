"""Persistence of answers and votes, and deletion of pastes at the end of their retention period."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Row, and_, bindparam, delete, insert, select, true
from sqlalchemy.exc import IntegrityError

from indexer.store.schema import answers, pastes, votes
from kb.errors import NotFoundError
from kb.paste import Paste
from kb.text.tokenization import tokenize_text
from service.history.models import AnswerRecord, Outcome, PrivateContent, StoredAnswer
from service.store.database import ActivityDatabase

SECONDS_PER_DAY = 86_400
CLEANUP_INTERVAL_SECONDS = 60
MAX_CONVERSATION_TURNS = 100
MAX_ID_CHARS = 63

_STORED_ANSWER_ADAPTER = TypeAdapter(StoredAnswer)
_PRIVATE_CONTENT_ADAPTER = TypeAdapter(PrivateContent)

# Queries exclude an expired paste even before its row is deleted.
UNEXPIRED_PASTE_JOIN = and_(
    pastes.c.answer_id == answers.c.id, pastes.c.expires_at > bindparam("now", callable_=lambda: time.time())
)
_INSERT_ANSWER = insert(answers)
_INSERT_PASTE = insert(pastes)
_DELETE_EXPIRED_PASTES = delete(pastes).where(pastes.c.expires_at <= bindparam("now"))
_SELECT_COLUMNS = select(
    *answers.c["id", "question_id", "asked_at", "stored_answer"],
    *pastes.c["conversation_id", "principal_name", "expires_at", "private_content"],
)
_SELECT_RECORDS = _SELECT_COLUMNS.select_from(answers.outerjoin(pastes, UNEXPIRED_PASTE_JOIN))
_SELECT_UNEXPIRED_RECORDS = _SELECT_COLUMNS.select_from(answers.join(pastes, UNEXPIRED_PASTE_JOIN)).order_by(
    answers.c.asked_at.desc()
)


class AnswerStore:
    """Reads and writes answer records and votes. Authorization is the responsibility of `Application`."""

    def __init__(self, database: ActivityDatabase) -> None:
        self._database = database
        self._last_cleanup_time = 0.0
        self._needs_wal_truncation = False

    def add_record(self, record: AnswerRecord, outcome: Outcome | None) -> None:
        """Insert `record`. `outcome` is None for a follow-up, which usage reports do not count."""
        main_failure = record.answer.failures[0]
        content = record.private_content
        answer_row = {
            "id": record.id,
            "question_id": record.question_id,
            "asked_at": record.asked_at,
            "day": datetime.fromtimestamp(record.asked_at, UTC).date().isoformat(),
            "outcome": outcome,
            "entry_id": main_failure.matches[0].id if outcome and main_failure.verdict == "known" else None,
            "stored_answer": _STORED_ANSWER_ADAPTER.dump_json(record.answer, exclude_defaults=True).decode(),
        }
        paste_row = {
            "answer_id": record.id,
            "conversation_id": record.conversation_id,
            "principal_name": record.principal_name,
            "expires_at": record.expires_at,
            "error_hash": _compute_error_hash(content.state.paste) if outcome and content else None,
            "private_content": _PRIVATE_CONTENT_ADAPTER.dump_json(content).decode() if content else None,
        }
        with self._database.engine.begin() as connection:
            connection.execute(_INSERT_ANSWER, answer_row)
            connection.execute(_INSERT_PASTE, paste_row)
        if record.asked_at - self._last_cleanup_time > CLEANUP_INTERVAL_SECONDS:
            # Truncating the write-ahead log blocks on readers, so a request does not do it. Later inserts
            # overwrite the log, or the server's next scheduled cleanup truncates it.
            self.delete_expired_pastes(truncate_wal=False)

    def delete_expired_pastes(self, *, truncate_wal: bool = True) -> None:
        """Delete the expired pastes. With `truncate_wal`, also erase them from the write-ahead log."""
        self._last_cleanup_time = time.time()
        with self._database.engine.begin() as connection:
            if connection.execute(_DELETE_EXPIRED_PASTES, {"now": self._last_cleanup_time}).rowcount:
                self._needs_wal_truncation = True
        if self._needs_wal_truncation and truncate_wal:
            self._needs_wal_truncation = False
            self._database.truncate_wal()

    def get_record(self, answer_id: str) -> AnswerRecord:
        """Return the record of `answer_id`, or raise `NotFoundError`."""
        records = self.get_records([answer_id]) if _is_valid_id(answer_id) else []
        if not records:
            raise NotFoundError("There is no such answer. Check that the link is whole.")
        return records[0]

    def get_records(self, answer_ids: Sequence[str]) -> list[AnswerRecord]:
        """Return the records of those `answer_ids` that exist, even if their pastes have expired."""
        with self._database.engine.connect() as connection:
            rows = connection.execute(_SELECT_RECORDS.where(answers.c.id.in_(answer_ids)))
            return list(map(_parse_record, rows))

    def list_conversation_records(
        self, conversation_id: str, limit: int = MAX_CONVERSATION_TURNS
    ) -> list[AnswerRecord]:
        """Return the latest `limit` records of `conversation_id`, newest first."""
        if not _is_valid_id(conversation_id):
            return []
        return self.list_unexpired_records(pastes.c.conversation_id == conversation_id, limit)

    def list_unexpired_records(self, condition: ColumnElement[bool], limit: int | None) -> list[AnswerRecord]:
        """Return up to `limit` records that satisfy `condition` and still have a paste, newest first."""
        with self._database.engine.connect() as connection:
            rows = connection.execute(_SELECT_UNEXPIRED_RECORDS.where(condition).limit(limit))
            return list(map(_parse_record, rows))

    def delete_pastes(self, *, conversation_id: str | None = None, principal_name: str | None = None) -> int:
        """Delete the pastes of `conversation_id` or `principal_name`, or all pastes if both are None.

        Returns the number of deleted messages.
        """
        condition: ColumnElement[bool] = true()
        if conversation_id is not None:
            condition &= pastes.c.conversation_id == conversation_id
        if principal_name is not None:
            condition &= pastes.c.principal_name == principal_name
        with self._database.begin_durable_transaction() as connection:
            deleted_count = connection.execute(delete(pastes).where(condition)).rowcount
        self._database.truncate_wal()
        return deleted_count

    def record_vote(self, question_id: str, entry_id: str, principal_name: str, helped: bool) -> None:
        """Record whether `entry_id` helped with `question_id`, replacing the principal's earlier vote.

        A vote is retained longer than the paste, so it stores a hash instead of `principal_name`.
        """
        voter_hash = blake2b(f"{question_id}\n{principal_name}".encode(), digest_size=8).hexdigest()
        primary_key = {"question_id": question_id, "entry_id": entry_id, "voter_hash": voter_hash}
        try:
            with self._database.begin_durable_transaction() as connection:
                connection.execute(delete(votes).filter_by(**primary_key))
                connection.execute(insert(votes), {**primary_key, "helped": helped})
        except IntegrityError:
            # Another replica inserted the same principal's vote concurrently, so retry.
            self.record_vote(question_id, entry_id, principal_name, helped)


def _is_valid_id(text: str) -> bool:
    return text.isascii() and text.isprintable() and len(text) <= MAX_ID_CHARS


def _compute_error_hash(paste: Paste) -> int:
    """Hash the primary error line of `paste`, ignoring its numbers, paths and ids."""
    normalized_line = " ".join(word for word in tokenize_text(paste.lines[0].text) if not word.isdigit())
    return int.from_bytes(blake2b(normalized_line.encode(), digest_size=7).digest())


def _parse_record(row: Row[Any]) -> AnswerRecord:
    return AnswerRecord(
        id=row.id,
        question_id=row.question_id,
        asked_at=row.asked_at,
        answer=_STORED_ANSWER_ADAPTER.validate_json(row.stored_answer),
        conversation_id=row.conversation_id,
        principal_name=row.principal_name,
        expires_at=row.expires_at,
        private_content=_PRIVATE_CONTENT_ADAPTER.validate_json(row.private_content)
        if row.private_content
        else None,
    )
