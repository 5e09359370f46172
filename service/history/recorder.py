"""Records each answer for the configured retention period, and lists the recent ones."""

import logging
import time

from pydantic import Field
from sqlalchemy import ColumnElement
from sqlalchemy.exc import OperationalError

from indexer.settings import Settings
from indexer.store.schema import pastes
from service.history.models import (
    AnswerRecord,
    ConversationState,
    PrivateContent,
    build_failure_details,
    build_stored_answer,
    classify_outcome,
)
from service.history.store import SECONDS_PER_DAY, AnswerStore
from service.models.answer import Answer
from service.models.principal import Principal

# With paste retention disabled, a conversation's id and owner are still stored for this long.
_CONVERSATION_METADATA_RETENTION_DAYS = 1

log = logging.getLogger(__name__)


class RetentionSettings(Settings):
    """The retention period of pastes."""

    # With 0, no user input is stored.
    keep_pastes_days: float = Field(30, ge=0, le=36_500)


class AnswerRecorder:
    """Writes answers to `answer_store`, with pastes that expire after `paste_retention_days`."""

    def __init__(self, answer_store: AnswerStore, paste_retention_days: float) -> None:
        self._answer_store = answer_store
        self._paste_retention_days = paste_retention_days

    def record_answer(
        self,
        answer: Answer,
        principal: Principal,
        state: ConversationState | None,
        message: str | None = None,
        previous: AnswerRecord | None = None,
    ) -> None:
        """Store `answer`. For a follow-up, `message` is its text and `previous` is the preceding turn."""
        asked_at = time.time()
        retention_days = self._paste_retention_days or _CONVERSATION_METADATA_RETENTION_DAYS
        private_content = None
        if state and self._paste_retention_days:
            private_content = PrivateContent(state, build_failure_details(answer), message, answer.reply)
        record = AnswerRecord(
            id=answer.id,
            question_id=previous.question_id if previous else answer.id,
            asked_at=asked_at,
            answer=build_stored_answer(answer),
            conversation_id=answer.conversation,
            principal_name=principal.name,
            # A follow-up contains a copy of the paste, so it must expire at the same time.
            expires_at=previous.expires_at if previous else asked_at + retention_days * SECONDS_PER_DAY,
            private_content=private_content,
        )
        try:
            self._answer_store.add_record(record, None if previous else classify_outcome(answer))
        except OperationalError as error:
            # A storage error such as a full disk must not fail the request.
            log.warning("The answer was returned but not recorded: %s", error.orig)

    def list_recent_records(self, principal_name: str | None, limit: int) -> list[AnswerRecord]:
        """Return the latest `limit` records of pastes, newest first, without follow-ups.

        They are those of `principal_name`, or of every principal if it is None.
        """
        condition: ColumnElement[bool] = pastes.c.error_hash.is_not(None)
        if principal_name is not None:
            condition &= pastes.c.principal_name == principal_name
        return self._answer_store.list_unexpired_records(condition, limit)
