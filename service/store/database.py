"""The database that stores the activity tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, event
from sqlalchemy.exc import OperationalError

from indexer.knowledge_base import KnowledgeBase
from indexer.store.database import open_activity_database
from kb.errors import CasebookError


class ActivityDatabase:
    """The database of answers, votes and corrections. It is closed together with `knowledge_base`.

    SQLite allows one writer per file, and a question must not block on a sync. With SQLite this is therefore
    a second file with the same schema, `desk/casebook.db`. Otherwise it is the knowledge base's database.
    """

    def __init__(self, knowledge_base: KnowledgeBase) -> None:
        knowledge_base_engine = knowledge_base.store.engine
        self._is_sqlite = knowledge_base_engine.dialect.name == "sqlite"
        self.engine = knowledge_base_engine
        if self._is_sqlite:
            activity_engine = open_activity_database(knowledge_base.data_directory, knowledge_base_engine)
            # Discard pooled connections, which were opened before the listener was registered.
            activity_engine.dispose()
            event.listen(activity_engine, "connect", _configure_sqlite)
            event.listen(knowledge_base_engine, "engine_disposed", lambda _: activity_engine.dispose())
            self.engine = activity_engine

    @contextmanager
    def begin_durable_transaction(self) -> Iterator[Connection]:
        """Yield a connection whose transaction is committed and flushed to disk when the block exits."""
        try:
            with self.engine.connect() as connection:
                self._execute_pragma(connection, "synchronous=FULL")
                try:
                    yield connection
                    connection.commit()
                finally:
                    connection.rollback()
                    self._execute_pragma(connection, "synchronous=NORMAL")
        except OperationalError as error:
            raise CasebookError(f"Nothing was saved: {error.orig}.") from error

    def truncate_wal(self) -> None:
        """Truncate SQLite's write-ahead log, so that it retains no copy of deleted rows."""
        with self.engine.connect() as connection:
            self._execute_pragma(connection, "wal_checkpoint(TRUNCATE)")

    def _execute_pragma(self, connection: Connection, pragma: str) -> None:
        """Execute `pragma` on `connection` if the database is SQLite."""
        if self._is_sqlite:
            connection.exec_driver_sql(f"PRAGMA {pragma}").close()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # With NORMAL a commit survives a killed process without an fsync, which is slower than an answer.
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA secure_delete=ON")
