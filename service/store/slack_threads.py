"""Store each user's conversation ID for a Slack thread in the database, which all replicas share."""

import logging
import time

from sqlalchemy import Engine, delete, insert, select, update
from sqlalchemy.exc import IntegrityError, OperationalError

from indexer.store.schema import slack_threads
from service.models.thread_state import ThreadState

THREAD_STATE_TTL_SECONDS = 30 * 86_400

log = logging.getLogger(__name__)


class ThreadStateStore:
    """Read and write the ThreadState of each user and thread."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get_state(self, thread_key: str, user_id: str) -> ThreadState:
        """Return the state of `user_id` in `thread_key`, or an empty state if none is stored."""
        columns = slack_threads.c["conversation_id", "is_listening"]
        query = select(*columns).filter_by(thread_key=thread_key, user_id=user_id)
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        return ThreadState(row.conversation_id, row.is_listening) if row else ThreadState()

    def save_state(self, thread_key: str, user_id: str, state: ThreadState) -> None:
        """Store `state` for `user_id` in `thread_key`, and delete the expired rows.

        A failed write is only logged, so that the answer is still sent.
        """
        now = time.time()
        primary_key = {"thread_key": thread_key, "user_id": user_id}
        values = {
            "conversation_id": state.conversation_id,
            "is_listening": state.is_listening,
            "expires_at": now + THREAD_STATE_TTL_SECONDS,
        }
        try:
            with self._engine.begin() as connection:
                connection.execute(delete(slack_threads).where(slack_threads.c.expires_at < now))
                connection.execute(delete(slack_threads).filter_by(**primary_key))
                connection.execute(insert(slack_threads), primary_key | values)
        except (IntegrityError, OperationalError) as error:
            log.warning("Failed to store the conversation ID of a Slack thread: %s", error.orig)

    def stop_listening_to_others(self, thread_key: str, user_id: str) -> None:
        """Clear `is_listening` for every user in `thread_key` except `user_id`.

        After another user has replied, a message without a mention is assumed to be addressed to that user.
        """
        statement = update(slack_threads).where(
            slack_threads.c.thread_key == thread_key,
            slack_threads.c.user_id != user_id,
            slack_threads.c.is_listening,
        )
        with self._engine.begin() as connection:
            connection.execute(statement.values(is_listening=False))
