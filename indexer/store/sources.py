"""Store the registered sources and the state that their last sync saved."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import batched

from sqlalchemy import Engine, delete, func, insert, select, update

from indexer.models.scope import Scope
from indexer.models.source_events import Source
from indexer.store.entries import delete_revisions
from indexer.store.keys import MAX_KEY_CHARS, MAX_SQL_BATCH_SIZE, is_indexable
from indexer.store.locking import begin_write_transaction
from indexer.store.schema import entries, source_files, sources
from kb.errors import CasebookError

MAX_STORED_ERRORS = 100


@dataclass(frozen=True, slots=True)
class SourceRecord:
    """A registered source with its sync state."""

    id: int
    source: Source
    cursor: str | None
    boilerplate: frozenset[str]
    # The ISO 8601 time of the last sync that ran to completion.
    synced_at: str | None
    errors: tuple[str, ...]
    # The PARSER_VERSION that produced the cursor, the boilerplate and the file fingerprints.
    parser_version: int


@dataclass(frozen=True, slots=True)
class SourceSummary:
    """A source's status and entry counts, for display. `casebook sources --json` prints these fields."""

    name: str
    location: str
    public: bool
    entries: int
    kinds: dict[str, int]
    synced: str | None
    errors: tuple[str, ...]


class SourceStore:
    """Reads and writes the sources in the database of `engine`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def list_sources(self) -> list[SourceRecord]:
        """Return all sources in the order of their registration."""
        with self._engine.connect() as connection:
            return [
                SourceRecord(
                    id=row.id,
                    source=Source(**{**row.settings, "labels": tuple(row.settings["labels"])}),
                    cursor=row.cursor,
                    boilerplate=frozenset(row.boilerplate),
                    synced_at=row.synced_at,
                    errors=tuple(row.errors),
                    parser_version=row.parser_version,
                )
                for row in connection.execute(select(sources).order_by(sources.c.id))
            ]

    def get_source(self, name: str) -> SourceRecord:
        """Return the source called `name`, or raise CasebookError if there is none."""
        record = self._find_source(name)
        if record is None:
            raise CasebookError(f'No source is named "{name}". `casebook sources` lists them.')
        return record

    def get_public_scope(self) -> Scope:
        """Return the scope that contains only the public sources."""
        return Scope(frozenset(record.source.name for record in self.list_sources() if record.source.public))

    def summarize_sources(self, scope: Scope) -> list[SourceSummary]:
        """Return a summary of each source in `scope`."""
        query = select(entries.c.source_id, entries.c.kind, func.count()).group_by(
            entries.c.source_id, entries.c.kind
        )
        kind_counts_by_source: dict[int, dict[str, int]] = {}
        with self._engine.connect() as connection:
            for source_id, kind, entry_count in connection.execute(query):
                kind_counts_by_source.setdefault(source_id, {})[kind] = entry_count
        return [
            _build_summary(record, kind_counts_by_source.get(record.id, {}))
            for record in self.list_sources()
            if scope.sources is None or record.source.name in scope.sources
        ]

    def register_source(self, source: Source) -> SourceRecord:
        """Insert `source` or update its settings, and return its record.

        Changing the settings clears the cursor, so that the next sync reads the entire source.
        """
        if not is_indexable(source.name):
            raise CasebookError(
                f"A source's name has at most {MAX_KEY_CHARS} characters. Give another --name."
            )
        existing = self._find_source(source.name)
        with begin_write_transaction(self._engine) as connection:
            if existing is None:
                row = {"name": source.name, "settings": asdict(source), "boilerplate": [], "errors": []}
                connection.execute(insert(sources), row)
            elif existing.source != source:
                connection.execute(
                    update(sources)
                    .where(sources.c.id == existing.id)
                    .values(settings=asdict(source), cursor=None)
                )
        return self.get_source(source.name)

    def delete_source(self, source_id: int) -> int:
        """Delete `source_id` and its entries, and return the number of deleted entries."""
        query = select(entries.c.revision_id).where(entries.c.source_id == source_id)
        with begin_write_transaction(self._engine) as connection:
            revision_ids = connection.scalars(query).all()
            delete_revisions(connection, revision_ids)
            connection.execute(delete(source_files).where(source_files.c.source_id == source_id))
            connection.execute(delete(sources).where(sources.c.id == source_id))
        return len(revision_ids)

    def get_fingerprints(self, source_id: int) -> dict[str, str]:
        """Return the stored fingerprints of the files of `source_id`, by file name."""
        query = select(source_files.c.name, source_files.c.fingerprint).where(
            source_files.c.source_id == source_id
        )
        with self._engine.connect() as connection:
            return {row.name: row.fingerprint for row in connection.execute(query)}

    def set_fingerprints(self, source_id: int, fingerprints: Mapping[str, str | None]) -> None:
        """Store `fingerprints` by file name. None deletes one, so that the next sync reads that file."""
        rows = [
            {"source_id": source_id, "name": file_name, "fingerprint": fingerprint}
            for file_name, fingerprint in fingerprints.items()
            if fingerprint
        ]
        with begin_write_transaction(self._engine) as connection:
            for batch in batched(fingerprints, MAX_SQL_BATCH_SIZE):
                connection.execute(
                    delete(source_files).where(
                        source_files.c.source_id == source_id, source_files.c.name.in_(batch)
                    )
                )
            if rows:
                connection.execute(insert(source_files), rows)

    def reset_sync_state(self, source_id: int, parser_version: int) -> None:
        """Clear the cursor, boilerplate and fingerprints of `source_id`, and record `parser_version`.

        The next sync then reads the entire source.
        """
        statement = update(sources).values(parser_version=parser_version, cursor=None, boilerplate=[])
        with begin_write_transaction(self._engine) as connection:
            connection.execute(statement.where(sources.c.id == source_id))
            connection.execute(delete(source_files).where(source_files.c.source_id == source_id))

    def set_cursor(self, source_id: int, cursor: str) -> None:
        """Store the `cursor` from which the next sync of `source_id` resumes."""
        self._update_source(source_id, cursor=cursor)

    def set_boilerplate(self, source_id: int, boilerplate: frozenset[str]) -> None:
        """Store the `boilerplate` lines that were learned from the threads of `source_id`."""
        self._update_source(source_id, boilerplate=sorted(boilerplate))

    def record_sync_result(self, source_id: int, errors: Sequence[str], *, is_complete: bool) -> None:
        """Store the `errors` of a sync of `source_id` and, if `is_complete`, the current time."""
        values: dict[str, object] = {"errors": list(errors[:MAX_STORED_ERRORS])}
        if is_complete:
            values["synced_at"] = datetime.now(UTC).isoformat(timespec="seconds")
        self._update_source(source_id, **values)

    def _find_source(self, name: str) -> SourceRecord | None:
        return next((record for record in self.list_sources() if record.source.name == name), None)

    def _update_source(self, source_id: int, **values: object) -> None:
        with begin_write_transaction(self._engine) as connection:
            connection.execute(update(sources).where(sources.c.id == source_id).values(**values))


def _build_summary(record: SourceRecord, kind_counts: dict[str, int]) -> SourceSummary:
    return SourceSummary(
        name=record.source.name,
        location=record.source.location,
        public=record.source.public,
        entries=sum(kind_counts.values()),
        kinds=kind_counts,
        synced=record.synced_at,
        errors=record.errors,
    )
