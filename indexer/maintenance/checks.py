"""Run the health checks of `casebook doctor`. They repair the derived indexes, and modify nothing else."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Engine, MetaData, create_engine, select

from indexer.knowledge_base import KnowledgeBase
from indexer.search.commit import open_last_commit
from indexer.store.database import SCHEMA_VERSIONS, check_file_integrity, upgrade_schema
from indexer.store.locking import is_postgres
from indexer.store.schema import entries
from indexer.store.transfer import open_database_engines
from kb.errors import BusyError, CasebookError

MIN_FREE_BYTES = 200_000_000
WRITE_LOCK_TIMEOUT_SECONDS = 1
_BYTES_PER_MEGABYTE = 1_000_000

Health = Literal["ok", "repaired", "warning", "fault"]
# A check yields the health and the detail of each of its results.
_CheckOutcomes = Iterator[tuple[Health, str]]


@dataclass(frozen=True, slots=True)
class CheckResult:
    """One result of the check called `name`. `casebook doctor --json` prints these fields."""

    name: str
    health: Health
    detail: str


def run_checks(knowledge_base: KnowledgeBase) -> Iterator[CheckResult]:
    """Yield the results of every check of `knowledge_base`. A failed check does not stop the others."""
    for name, run_check in _CHECKS_BY_NAME.items():
        try:
            for health, detail in run_check(knowledge_base):
                yield CheckResult(name, health, detail)
        except CasebookError as error:
            yield CheckResult(name, "fault", str(error))


def _check_database(knowledge_base: KnowledgeBase) -> _CheckOutcomes:
    """Check that the databases of `knowledge_base` are intact and have every column of the latest schema."""
    expected_columns = _list_expected_columns()
    with open_database_engines(knowledge_base.store.engine, knowledge_base.data_directory) as databases:
        for engine in databases.engines:
            if not is_postgres(engine):
                check_file_integrity(engine)
            if missing_columns := expected_columns - _list_columns(engine):
                raise CasebookError(f"It lacks {min(missing_columns)}. Restore a backup into an empty one.")
        row_counts = databases.count_rows()
    backend_name = "PostgreSQL" if is_postgres(knowledge_base.store.engine) else "SQLite"
    size_summary = f"{sum(row_counts.values()):,} rows in {len(row_counts)} tables"
    yield "ok", f"{backend_name}, format {SCHEMA_VERSIONS[-1]}, {size_summary}"


def _check_entries(knowledge_base: KnowledgeBase) -> _CheckOutcomes:
    """Check that every entry of `knowledge_base` can be deserialized."""
    revision_ids = _list_revision_ids(knowledge_base)
    try:
        entry_count = sum(1 for _ in knowledge_base.store.entries.iter_with_body(revision_ids))
    except ValueError:
        raise CasebookError(
            "A stored entry is no longer valid. `casebook restore` puts a backup back."
        ) from None
    yield "ok", f"{entry_count:,} can be read"


def _check_sources(knowledge_base: KnowledgeBase) -> _CheckOutcomes:
    """Report the result of the last sync of each source of `knowledge_base`."""
    records = knowledge_base.store.sources.list_sources()
    if not records:
        yield "warning", "There are none. `casebook add` adds one."
    for record in records:
        name = record.source.name
        if record.errors:
            yield "warning", f"{name}: {len(record.errors)} fault(s) in the last sync: {record.errors[0]}"
        elif record.synced_at is None:
            yield "warning", f"{name}: its first sync has not finished. `casebook sync` goes on with it."
        else:
            yield "ok", f"{name}: synced {record.synced_at}"


def _check_vectors(knowledge_base: KnowledgeBase) -> _CheckOutcomes:
    """Check that the encoder of `knowledge_base` runs, and that every entry has vectors from it."""
    store = knowledge_base.store
    properties = store.change_log.get_properties()
    if pending_encoder := properties.get("pending_encoder"):
        yield "warning", f"The change to {pending_encoder} has not finished. `casebook sync` finishes it."
    elif encoder_name := properties.get("encoder"):
        store.encoders.load_encoder(encoder_name).encode(["error"])
        if unembedded_ids := store.vectors.list_unembedded_revisions(encoder_name):
            yield "warning", f"{len(unembedded_ids):,} entries have none yet. `casebook sync` makes them."
        else:
            yield "ok", f"{encoder_name} runs, and every entry has its vectors"


def _check_indexes(knowledge_base: KnowledgeBase) -> _CheckOutcomes:
    """Rebuild the indexes of `knowledge_base` if they are corrupt or differ from the stored entries."""
    indexes = knowledge_base.indexes
    position = knowledge_base.store.change_log.get_position()
    was_intact = not position.sequence or open_last_commit(indexes.get_directory(position)) is not None
    try:
        # The write lock prevents changes to the entries during the comparison.
        with knowledge_base.begin_write(timeout_seconds=WRITE_LOCK_TIMEOUT_SECONDS):
            indexes.replay_changes()
            mismatch_count = _count_index_mismatches(knowledge_base)
            if mismatch_count:
                was_intact = False
                indexes.discard_files()
                mismatch_count = _count_index_mismatches(knowledge_base)
    except BusyError:
        yield "warning", "Not compared with the entries, since a change is under way."
        return
    except ValueError:
        raise CasebookError("They cannot be built while an entry cannot be read.") from None
    if mismatch_count:
        yield "fault", f"{mismatch_count:,} entries cannot be indexed. The lines logged above name them."
    elif was_intact:
        yield "ok", "They pass their checksums and agree with the entries"
    else:
        yield "repaired", "They were missing or damaged, and have been built anew"


def _check_data_directory(knowledge_base: KnowledgeBase) -> _CheckOutcomes:
    """Check the permissions and the free disk space of the data directory of `knowledge_base`."""
    directory = knowledge_base.data_directory
    free_bytes = shutil.disk_usage(directory).free
    # Windows stores permissions in access control lists, so its mode bits do not describe other users.
    if os.name == "posix" and directory.stat().st_mode & stat.S_IROTH:
        yield "warning", f"Every user of this machine can read {directory}. `chmod o-rwx` on it stops that."
    detail = f"{directory} has {free_bytes / _BYTES_PER_MEGABYTE:,.0f} MB free"
    if free_bytes >= MIN_FREE_BYTES:
        yield "ok", detail
    else:
        yield "warning", f"{detail}. Make room."


def _count_index_mismatches(knowledge_base: KnowledgeBase) -> int:
    """Return the number of revisions in `knowledge_base` that are stored or indexed, but not both."""
    stored_ids = set(_list_revision_ids(knowledge_base))
    indexed_ids = set(knowledge_base.get_snapshot().commit.metadata.revision_ids.tolist())
    return len(stored_ids ^ indexed_ids)


def _list_revision_ids(knowledge_base: KnowledgeBase) -> list[int]:
    with knowledge_base.store.engine.connect() as connection:
        return list(connection.scalars(select(entries.c.revision_id)))


def _list_expected_columns() -> set[str]:
    """Return the columns that the migrations create in an empty database."""
    engine = create_engine("sqlite://")
    with engine.begin() as connection:
        upgrade_schema(connection)
    columns = _list_columns(engine)
    engine.dispose()
    return columns


def _list_columns(engine: Engine) -> set[str]:
    """Return the columns in the database of `engine`, each as `table.column`."""
    metadata = MetaData()
    metadata.reflect(engine)
    return {f"{table.name}.{column.name}" for table in metadata.sorted_tables for column in table.columns}


_CHECKS_BY_NAME: dict[str, Callable[[KnowledgeBase], _CheckOutcomes]] = {
    "database": _check_database,
    "entries": _check_entries,
    "sources": _check_sources,
    "vectors": _check_vectors,
    "indexes": _check_indexes,
    "folder": _check_data_directory,
}
