"""Create and restore backups, which are SQLite files with every table, and migrate to PostgreSQL."""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from indexer.encoders.loading import DEFAULT_ENCODER
from indexer.ingestion.embedding import activate_encoder, embed_all_entries
from indexer.knowledge_base import WORKSPACES_DIRECTORY_NAME, KnowledgeBase
from indexer.models.progress import ProgressCallback, ignore_progress
from indexer.store import Store
from indexer.store.database import (
    ACTIVITY_DIRECTORY_NAME,
    DATABASE_FILE_NAME,
    check_file_integrity,
    create_sqlite_engine,
    get_schema_version,
    open_database,
    truncate_wal,
)
from indexer.store.directories import delete_tree
from indexer.store.errors import DatabaseCorruptionError
from indexer.store.transfer import DatabaseEngines, copy_tables, open_database_engines
from kb.errors import CasebookError

_TEMPORARY_DIRECTORY_PREFIX = ".casebook-copy-"
# A temporary directory that is older than this was left by a process that was killed.
_MAX_TEMPORARY_DIRECTORY_AGE_SECONDS = 86_400
# The suffixes of a SQLite database's write-ahead log, its shared-memory file and its main file.
_SQLITE_FILE_SUFFIXES = ("-wal", "-shm", "")


def create_backup(knowledge_base: KnowledgeBase, path: Path) -> dict[str, int]:
    """Write a backup of `knowledge_base` to the new file `path`, and return the row counts by table.

    This does not acquire the write lock. The file appears atomically when it is complete.
    """
    if os.path.lexists(path):
        raise CasebookError(f"{path} already exists. Give the name of a new file.")
    with (
        _create_temporary_directory(path.parent) as temporary_directory,
        open_database_engines(knowledge_base.store.engine, knowledge_base.data_directory) as source,
    ):
        engine = open_database(temporary_directory)
        try:
            row_counts = copy_tables(source, DatabaseEngines(engine, engine))
            # Leave WAL mode, so that the backup is a single file that can be read from a read-only disk.
            engine.dispose()
            with engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=DELETE").close()
        finally:
            engine.dispose()
        temporary_path = temporary_directory / DATABASE_FILE_NAME
        temporary_path.chmod(0o600)
        temporary_path.replace(path)
    return row_counts


@contextmanager
def open_backup(path: Path, working_directory: Path) -> Iterator[DatabaseEngines]:
    """Yield the engines of a verified copy of the backup at `path`, migrated to the latest schema.

    The copy is created in `working_directory`, so the backup itself is never modified.
    """
    with _create_temporary_directory(working_directory) as temporary_directory, ExitStack() as stack:
        copy_path = temporary_directory / DATABASE_FILE_NAME
        shutil.copyfile(path, copy_path)
        engine = create_sqlite_engine(copy_path)
        stack.callback(engine.dispose)
        try:
            check_file_integrity(engine)
            with engine.connect() as connection:
                is_backup = get_schema_version(connection) is not None
        except DatabaseCorruptionError:
            is_backup = False
        if not is_backup:
            raise CasebookError(f"{path} is damaged, or was not made by `casebook backup`. Nothing changed.")
        # Opening the database migrates its schema.
        open_database(temporary_directory).dispose()
        yield DatabaseEngines(engine, engine)


def replace_lost_encoder(backup: DatabaseEngines, progress: ProgressCallback = ignore_progress) -> str | None:
    """Switch `backup` to the default encoder if its encoder is a directory that this machine lacks.

    A backup does not contain the files of such a model. Return the replaced encoder's name, or None.
    """
    store = Store(backup.knowledge)
    encoder_name = store.change_log.get_properties().get("encoder", "")
    model_directory = Path(encoder_name)
    if not model_directory.is_absolute() or model_directory.exists():
        return None
    embed_all_entries(store, DEFAULT_ENCODER, progress)
    activate_encoder(store, DEFAULT_ENCODER)
    return encoder_name


def restore_backup(
    knowledge_base: KnowledgeBase,
    backup: DatabaseEngines,
    progress: ProgressCallback = ignore_progress,
    merged_tables: Collection[str] = (),
) -> dict[str, int]:
    """Replace the contents of `knowledge_base` with `backup`, and return the row counts by table.

    The existing rows of the tables in `merged_tables` are kept. The knowledge base gets a new identity, which
    makes every server rebuild its indexes.
    """
    with (
        knowledge_base.begin_write(progress),
        open_database_engines(knowledge_base.store.engine, knowledge_base.data_directory) as target,
    ):
        row_counts = copy_tables(backup, target, merged_tables)
        delete_tree(knowledge_base.data_directory / WORKSPACES_DIRECTORY_NAME)
        for engine in target.engines:
            truncate_wal(engine)
    return row_counts


def quarantine_corrupt_files(data_directory: Path) -> list[Path]:
    """Rename the corrupt SQLite files in `data_directory`, which block a restore. Return their new paths."""
    new_paths = []
    for directory in (data_directory, data_directory / ACTIVITY_DIRECTORY_NAME):
        path = directory / DATABASE_FILE_NAME
        if not path.exists() or not _is_corrupt_database(path):
            continue
        new_path = path.with_name(f"damaged-{time.strftime('%Y%m%d-%H%M%S')}.db")
        for suffix in _SQLITE_FILE_SUFFIXES:
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{new_path}{suffix}")
        new_paths.append(new_path)
    return new_paths


def migrate_to_postgres(
    target: KnowledgeBase, progress: ProgressCallback = ignore_progress
) -> dict[str, int]:
    """Copy the SQLite files in the data directory of `target` to its empty PostgreSQL database.

    The files are kept. Return the row counts by table.
    """
    data_directory = target.data_directory
    if not (data_directory / DATABASE_FILE_NAME).exists():
        raise CasebookError(f"{data_directory} holds no SQLite knowledge base. Name its folder with --data.")
    with (
        closing(KnowledgeBase(data_directory)) as source,
        # Both knowledge bases use the same lock file, so this excludes the writers of both.
        target.begin_write(progress),
        open_database_engines(source.store.engine, data_directory) as source_engines,
    ):
        if has_data(target):
            raise CasebookError(
                "The PostgreSQL database already holds a knowledge base. Give an empty one, or replace it "
                "with `casebook restore`."
            )
        return copy_tables(source_engines, DatabaseEngines(target.store.engine, target.store.engine))


def has_data(knowledge_base: KnowledgeBase) -> bool:
    """Return whether any table of `knowledge_base` has rows, except `properties`, which always does."""
    with open_database_engines(knowledge_base.store.engine, knowledge_base.data_directory) as databases:
        row_counts = databases.count_rows()
    return any(row_count for table_name, row_count in row_counts.items() if table_name != "properties")


def _is_corrupt_database(path: Path) -> bool:
    """Return whether the SQLite file at `path` fails its integrity check."""
    engine = create_sqlite_engine(path)
    try:
        check_file_integrity(engine)
    except DatabaseCorruptionError:
        return True
    finally:
        engine.dispose()
    return False


@contextmanager
def _create_temporary_directory(parent_directory: Path) -> Iterator[Path]:
    """Yield a temporary directory in `parent_directory`, after deleting those that killed processes left.

    An OSError, including one from the `with` block, is raised as a CasebookError.
    """
    try:
        for directory in list(parent_directory.glob(f"{_TEMPORARY_DIRECTORY_PREFIX}*")):
            if time.time() - directory.stat().st_mtime > _MAX_TEMPORARY_DIRECTORY_AGE_SECONDS:
                shutil.rmtree(directory, ignore_errors=True)
        with TemporaryDirectory(dir=parent_directory, prefix=_TEMPORARY_DIRECTORY_PREFIX) as directory_name:
            yield Path(directory_name)
    except OSError as error:
        raise CasebookError(f"A copy cannot be made in {parent_directory}: {error.strerror}.") from error
