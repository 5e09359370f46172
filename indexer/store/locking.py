"""Allow one writer at a time, with a file lock per machine and a PostgreSQL advisory lock across replicas."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, text

from kb.errors import BusyError, UnavailableError

WRITER_LOCK_KEY = 0x0CA5E001
CHANGE_LOG_LOCK_KEY = 0x0CA5E002
MIGRATION_LOCK_KEY = 0x0CA5E003
RETRY_INTERVAL_SECONDS = 0.05

# Advisory locks are global to a database, so each key is paired with a hash of the schema's name.
_TRY_SESSION_LOCK_SQL = text("SELECT pg_try_advisory_lock(:key, hashtext(current_schema()))")
_TRANSACTION_LOCK_SQL = text("SELECT pg_advisory_xact_lock(:key, hashtext(current_schema()))")
# Makes the server release a session's locks about 30 seconds after its client becomes unreachable.
_KEEPALIVE_SQL = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"

# The connection whose session holds the advisory write lock, if the current context has acquired it.
_writer_connection: ContextVar[Connection | None] = ContextVar("writer_connection", default=None)


class _LockRetryTimer:
    """Spaces the attempts to acquire the write locks, which share one timeout."""

    def __init__(self, timeout_seconds: float | None, on_wait: Callable[[], None]) -> None:
        self._timeout_seconds = timeout_seconds
        self._on_wait = on_wait
        self._start_time = time.monotonic()
        self._has_waited = False

    def wait_for_next_attempt(self) -> None:
        """Sleep for one retry interval, or raise BusyError if the timeout has expired."""
        elapsed_seconds = time.monotonic() - self._start_time
        if self._timeout_seconds is not None and elapsed_seconds >= self._timeout_seconds:
            raise BusyError("Another change to the knowledge base is under way. Try again shortly.")
        if not self._has_waited:
            self._has_waited = True
            self._on_wait()
        time.sleep(RETRY_INTERVAL_SECONDS)


def is_postgres(database: Engine | Connection) -> bool:
    """Return whether `database` is PostgreSQL, which several machines may share, and not SQLite."""
    return database.dialect.name == "postgresql"


def acquire_transaction_lock(connection: Connection, key: int) -> None:
    """Wait for the PostgreSQL advisory lock `key`, and hold it until the transaction of `connection` ends."""
    connection.execute(_TRANSACTION_LOCK_SQL, {"key": key})


@contextmanager
def acquire_write_lock(
    engine: Engine, data_directory: Path, timeout_seconds: float | None, on_wait: Callable[[], None]
) -> Iterator[None]:
    """Hold the write lock of `data_directory` and, for PostgreSQL, that of the database of `engine`.

    If another writer holds either, call `on_wait` once and retry. Raise BusyError after `timeout_seconds`,
    or wait indefinitely if that is None.
    """
    retry_timer = _LockRetryTimer(timeout_seconds, on_wait)
    with ExitStack() as stack:
        while not _try_acquire_file_lock(data_directory, stack):
            retry_timer.wait_for_next_attempt()
        if is_postgres(engine):
            connection = stack.enter_context(engine.connect())
            stack.callback(_end_session, connection)
            connection.exec_driver_sql(_KEEPALIVE_SQL)
            connection.commit()
            while not _try_acquire_advisory_lock(connection):
                retry_timer.wait_for_next_attempt()
            token = _writer_connection.set(connection)
            stack.callback(_writer_connection.reset, token)
        yield


def has_local_writer(data_directory: Path) -> bool:
    """Return whether a process on this machine is the writer of `data_directory`, or is about to be."""
    with ExitStack() as stack:
        return not _try_acquire_file_lock(data_directory, stack)


@contextmanager
def begin_write_transaction(engine: Engine) -> Iterator[Connection]:
    """Yield a connection to `engine` in a transaction that modifies the knowledge tables.

    The transaction runs in the session that holds the advisory write lock, if any. A writer that has lost the
    lock, for example in a database restart, therefore cannot commit.
    """
    with ExitStack() as stack:
        connection = _writer_connection.get()
        if connection is None or connection.engine is not engine:
            connection = stack.enter_context(engine.connect())
        elif connection.invalidated:
            raise UnavailableError(
                "The database connection was lost. Run the command again to finish the work."
            )
        with connection.begin():
            if is_postgres(engine):
                # Serialize the commits: replicas would miss a change whose sequence number is lower than
                # that of a change committed before it.
                acquire_transaction_lock(connection, CHANGE_LOG_LOCK_KEY)
            yield connection


def _try_acquire_file_lock(data_directory: Path, stack: ExitStack) -> bool:
    """Try to lock `data_directory` until `stack` closes, and return whether that succeeded."""
    try:
        stack.enter_context(FileLock(data_directory / "write.lock", blocking=False))
    except Timeout:
        return False
    return True


def _try_acquire_advisory_lock(connection: Connection) -> bool:
    """Try to acquire the write lock for the session of `connection`, and return whether that succeeded."""
    with connection.begin():
        return bool(connection.scalar(_TRY_SESSION_LOCK_SQL, {"key": WRITER_LOCK_KEY}))


def _end_session(connection: Connection) -> None:
    """Release the advisory locks of `connection` and disconnect it.

    Disconnecting always releases the locks, but after a delay that may exceed the next writer's timeout, so
    they are first released explicitly.
    """
    if not connection.invalidated:
        with suppress(UnavailableError):
            connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")
        connection.invalidate()
