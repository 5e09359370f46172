"""Open the SQLite or PostgreSQL database and migrate its schema to the latest version."""

import sqlite3
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.pool import ConnectionPoolEntry

from indexer.store.errors import build_corruption_error, register_error_handler
from indexer.store.locking import MIGRATION_LOCK_KEY, acquire_transaction_lock, is_postgres
from kb.errors import CasebookError

DATABASE_FILE_NAME = "casebook.db"
# SQLite allows one writer per file, so the tables that queries write to are in a second file, in this
# subdirectory of the data directory.
ACTIVITY_DIRECTORY_NAME = "desk"
_MIGRATIONS_DIRECTORY = Path(__file__).parent / "migrations"
# Migrations are named `0001_topic.py`, so the versions are known without importing Alembic, which is slow.
SCHEMA_VERSIONS = sorted(path.name[:4] for path in (_MIGRATIONS_DIRECTORY / "versions").glob("*.py"))

_POOL_SIZE = 8
_BUSY_TIMEOUT_SECONDS = 30
_SHARED_MEMORY_ERROR_NAMES = ("SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN")


class _ImmutableConnection(sqlite3.Connection):
    """A connection opened with `immutable=1`. It never sees later writes, so the pool must not reuse it."""


def open_database(
    directory: Path, url: str | None = None, *, knowledge_engine: Engine | None = None
) -> Engine:
    """Return an engine for PostgreSQL at `url`, or else for the SQLite file in `directory`.

    The schema is first migrated to the latest version. `knowledge_engine` is passed to `upgrade_schema`.
    """
    engine = _load_postgres_engine(url) if url else create_sqlite_engine(directory / DATABASE_FILE_NAME)
    try:
        # Two processes may open a new database at once. For PostgreSQL, `upgrade_schema` takes the lock.
        migration_lock = nullcontext() if url else FileLock(directory / "format.lock")
        with migration_lock, engine.begin() as connection:
            previous_version = get_schema_version(connection)
            if previous_version != SCHEMA_VERSIONS[-1]:
                upgrade_schema(connection, knowledge_engine)
        if previous_version not in (None, SCHEMA_VERSIONS[-1]):
            # A migration may rewrite every paste, which leaves a second copy of each in the write-ahead log.
            truncate_wal(engine)
    except BaseException:
        engine.dispose()
        raise
    return engine


def open_activity_database(data_directory: Path, knowledge_engine: Engine) -> Engine:
    """Return an engine for the SQLite file that has the activity tables of `data_directory`.

    `knowledge_engine` is the engine of the file that has its knowledge tables.
    """
    activity_directory = data_directory / ACTIVITY_DIRECTORY_NAME
    activity_directory.mkdir(mode=0o700, exist_ok=True)
    return open_database(activity_directory, knowledge_engine=knowledge_engine)


def create_sqlite_engine(path: Path) -> Engine:
    """Return an engine for the SQLite file at `path`, without migrating its schema."""
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        creator=partial(_open_sqlite_connection, path),
        pool_size=_POOL_SIZE,
        max_overflow=-1,
        hide_parameters=True,
    )
    event.listen(engine, "checkin", _discard_immutable_connection)
    register_error_handler(engine, str(path))
    return engine


def get_schema_version(connection: Connection) -> str | None:
    """Return the schema version of the database behind `connection`, or None if it was never migrated.

    Raise CasebookError if the version is newer than this release supports.
    """
    if not inspect(connection).has_table("alembic_version"):
        return None
    version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if version is not None and version not in SCHEMA_VERSIONS:
        raise CasebookError(
            f"This knowledge base has format {version}, from a newer Casebook; this one reads up to "
            f"{SCHEMA_VERSIONS[-1]}. Upgrade Casebook."
        )
    return version


def upgrade_schema(connection: Connection, knowledge_engine: Engine | None = None) -> None:
    """Apply all pending migrations through `connection`, in one transaction.

    If the entries are in another SQLite file, migrations read them through `knowledge_engine`.
    """
    # Imported here because Alembic is slow to import and most commands have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    if is_postgres(connection):
        acquire_transaction_lock(connection, MIGRATION_LOCK_KEY)
        if get_schema_version(connection) is None and inspect(connection).get_table_names():
            raise CasebookError("The PostgreSQL database holds other tables. Give Casebook an empty one.")
    else:
        # Otherwise sqlite3 commits each CREATE TABLE separately, and a crash leaves a partial schema.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection, "knowledge_engine": knowledge_engine})
    config.set_main_option("script_location", str(_MIGRATIONS_DIRECTORY).replace("%", "%%"))
    command.upgrade(config, "head")


def check_file_integrity(engine: Engine) -> None:
    """Read the entire SQLite file of `engine`, and raise DatabaseCorruptionError if it is inconsistent."""
    with engine.connect() as connection:
        result = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()
    if result != "ok":
        cause = sqlite3.DatabaseError(str(result).splitlines()[-1])
        raise build_corruption_error(str(engine.url.database), cause)


def truncate_wal(engine: Engine) -> None:
    """Truncate the write-ahead log of a SQLite `engine`, so that it retains no copy of deleted rows."""
    if not is_postgres(engine):
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def _load_postgres_engine(url: str) -> Engine:
    """Import the PostgreSQL driver and return an engine for `url`."""
    try:
        # Imported here because psycopg is an optional dependency.
        from indexer.store.postgres import create_postgres_engine
    except ImportError as error:
        raise CasebookError("CASEBOOK_DATABASE_URL needs Casebook's `postgres` extra: install it.") from error
    return create_postgres_engine(url)


def _open_sqlite_connection(path: Path) -> sqlite3.Connection:
    """Connect to the file at `path` in WAL mode, or read-only if the disk is too full for that mode."""
    connection = sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS, check_same_thread=False)
    try:
        # With a write-ahead log, readers never wait for the writer.
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA secure_delete=ON")
    except sqlite3.Error as error:
        connection.close()
        # In WAL mode even a reader creates a 32 kB shared-memory file. If that fails, immutable mode can
        # still read the database. It ignores the write-ahead log, so it is correct only if the log is empty.
        if error.sqlite_errorname not in _SHARED_MEMORY_ERROR_NAMES or not _is_wal_empty(path):
            raise
        uri = f"{path.absolute().as_uri()}?immutable=1"
        return sqlite3.connect(uri, uri=True, check_same_thread=False, factory=_ImmutableConnection)
    return connection


def _is_wal_empty(database_path: Path) -> bool:
    wal_path = Path(f"{database_path}-wal")
    return not wal_path.exists() or wal_path.stat().st_size == 0


def _discard_immutable_connection(
    connection: sqlite3.Connection | None, pool_entry: ConnectionPoolEntry
) -> None:
    if isinstance(connection, _ImmutableConnection):
        pool_entry.invalidate()
