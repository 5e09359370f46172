"""Copy every table from one database to another, for a backup, a restore or a move to PostgreSQL.

The tables are reflected from the database, so a table that a migration adds is copied automatically.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Engine, MetaData, Table, delete, func, insert, select, text, update

from indexer.store.database import open_activity_database
from indexer.store.locking import begin_write_transaction, is_postgres
from indexer.store.schema import KNOWLEDGE_TABLES, changes, entries, facts, passages, properties

MAX_ROWS_PER_INSERT = 500

_TABLES_WITH_REVISION_ID = {table.name for table in (entries, facts, passages)}
_ADVANCE_SEQUENCE_SQL = text(
    "SELECT setval(s, greatest(nextval(s), :max_id)) FROM pg_get_serial_sequence(:table, :column) AS s"
)


@dataclass(frozen=True, slots=True)
class DatabaseEngines:
    """The engines of the knowledge and activity tables. PostgreSQL and backups use one for both."""

    knowledge: Engine
    activity: Engine

    def get_engine(self, table: Table) -> Engine:
        """Return the engine of the database that stores `table`."""
        return self.knowledge if table.name in KNOWLEDGE_TABLES else self.activity

    @property
    def engines(self) -> list[Engine]:
        """Return the distinct engines."""
        return list(dict.fromkeys((self.knowledge, self.activity)))

    def list_tables(self) -> list[Table]:
        """Return every table except Alembic's, with the knowledge tables first.

        The activity tables come last because queries are blocked once a copy has started to write them.
        """
        metadata = MetaData()
        metadata.reflect(self.knowledge)
        data_tables = (table for table in metadata.sorted_tables if table.name != "alembic_version")
        return sorted(data_tables, key=lambda table: table.name not in KNOWLEDGE_TABLES)

    def count_rows(self) -> dict[str, int]:
        """Return the number of rows in each table, by table name."""
        row_counts = {}
        for table in self.list_tables():
            with self.get_engine(table).connect() as connection:
                row_counts[table.name] = connection.scalar(select(func.count()).select_from(table)) or 0
        return row_counts


@contextmanager
def open_database_engines(engine: Engine, data_directory: Path) -> Iterator[DatabaseEngines]:
    """Yield the engines of the knowledge base in `data_directory`, whose knowledge tables are in `engine`."""
    with ExitStack() as stack:
        activity_engine = engine
        if not is_postgres(engine):
            activity_engine = open_activity_database(data_directory, engine)
            stack.callback(activity_engine.dispose)
        yield DatabaseEngines(engine, activity_engine)


def copy_tables(
    source: DatabaseEngines, target: DatabaseEngines, merged_tables: Collection[str] = ()
) -> dict[str, int]:
    """Replace the contents of `target` with a snapshot of `source`, and return the row counts by table.

    In the tables named in `merged_tables`, the rows of `target` are kept and take precedence.
    """
    row_counts = {}
    with ExitStack() as stack:
        readers = {engine: stack.enter_context(_begin_snapshot_read(engine)) for engine in source.engines}
        writers = {engine: stack.enter_context(begin_write_transaction(engine)) for engine in target.engines}
        revision_offset = _compute_revision_offset(readers[source.knowledge], writers[target.knowledge])
        for table in target.list_tables():
            if table.name == changes.name:
                continue
            reader = readers[source.get_engine(table)]
            writer = writers[target.get_engine(table)]
            if table.name not in merged_tables:
                writer.execute(delete(table))
            row_counts[table.name] = _copy_missing_rows(table, reader, writer, revision_offset)
            if is_postgres(writer):
                _advance_id_sequence(table, writer)
        _invalidate_derived_indexes(writers[target.knowledge])
    return row_counts


@contextmanager
def _begin_snapshot_read(engine: Engine) -> Iterator[Connection]:
    """Yield a connection to `engine` whose reads all see one state and block no writer."""
    with engine.connect() as connection:
        connection.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if is_postgres(engine) else "BEGIN"
        )
        yield connection


def _compute_revision_offset(reader: Connection, writer: Connection) -> int:
    """Return the offset that puts the revision ids in `reader` above all that `writer` has ever used.

    If an id were reused, an index that is still open in another process would resolve it to a different
    entry, possibly one that the principal may not read.
    """
    max_target_id: int = writer.scalar(select(func.max(changes.c.revision_id))) or 0
    min_source_id: int = reader.scalar(select(func.min(entries.c.revision_id))) or 0
    return max_target_id + 1 - min_source_id


def _copy_missing_rows(table: Table, reader: Connection, writer: Connection, revision_offset: int) -> int:
    """Copy the rows of `table` whose primary keys `writer` lacks, and return the row count in `reader`."""
    existing_keys = {tuple(key) for key in writer.execute(select(*table.primary_key))}
    row_count = 0
    with reader.execute(select(table).execution_options(yield_per=MAX_ROWS_PER_INSERT)) as result:
        for batch in result.mappings().partitions():
            row_count += len(batch)
            new_rows = [
                _renumber_row(table, dict(row), revision_offset)
                for row in batch
                if tuple(row[column.name] for column in table.primary_key) not in existing_keys
            ]
            if new_rows:
                writer.execute(insert(table), new_rows)
    return row_count


def _renumber_row(table: Table, row: dict[str, Any], revision_offset: int) -> Mapping[str, Any]:
    """Add `revision_offset` to the revision id in `row`, clear its previous revision id, and return it."""
    if table.name in _TABLES_WITH_REVISION_ID:
        row["revision_id"] += revision_offset
    if table.name == entries.name:
        row["previous_revision_id"] = None
    return row


def _advance_id_sequence(table: Table, writer: Connection) -> None:
    """Advance the PostgreSQL sequence of `table` to its highest id, which inserting explicit ids does not."""
    id_column = table.autoincrement_column
    if id_column is None:
        return
    max_id = writer.scalar(select(func.max(id_column)))
    writer.execute(_ADVANCE_SEQUENCE_SQL, {"table": table.name, "column": id_column.name, "max_id": max_id})


def _invalidate_derived_indexes(writer: Connection) -> None:
    """Assign a new identity and log every entry as changed, so that all readers rebuild their indexes."""
    writer.execute(update(properties).where(properties.c.name == "identity").values(value=uuid4().hex))
    writer.execute(insert(changes).from_select(["revision_id"], select(entries.c.revision_id)))
    writer.execute(insert(changes), {"revision_id": None})
