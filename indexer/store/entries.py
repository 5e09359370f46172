"""Read and write entries, and record every write in the change log.

Each version of an entry has a revision id, which is never reused.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, Select, bindparam, delete, func, insert, select, update

from indexer.models.scope import Scope
from indexer.store.keys import MAX_SQL_BATCH_SIZE, compute_entry_id, is_indexable, to_indexable_key
from indexer.store.locking import begin_write_transaction
from indexer.store.schema import changes, entries, facts, passages, source_files, sources
from indexer.store.serialization import deserialize_entry, serialize_head_and_body
from kb.entries import Entry
from kb.text.links import canonicalize_url

# A name that precedes a version number counts as a product name once this many threads contain it.
MIN_THREADS_PER_PRODUCT_NAME = 5

_SELECT_WITHOUT_BODY = select(entries.c.revision_id, entries.c.id, sources.c.name, entries.c.head).join(
    sources, sources.c.id == entries.c.source_id
)
_SELECT_WITH_BODY = _SELECT_WITHOUT_BODY.add_columns(entries.c.body)
_SELECT_BY_REVISION_ID = _SELECT_WITHOUT_BODY.where(
    entries.c.revision_id.in_(bindparam("revision_ids", expanding=True))
)
_SELECT_BY_PREVIOUS_REVISION_ID = _SELECT_WITHOUT_BODY.with_only_columns(
    entries.c.previous_revision_id, entries.c.id, sources.c.name, entries.c.head
).where(entries.c.previous_revision_id.in_(bindparam("revision_ids", expanding=True)))


@dataclass(frozen=True, slots=True)
class StoredEntry:
    """An entry with its revision id, its public id and the name of its source."""

    revision_id: int
    id: str
    source: str
    entry: Entry


@dataclass(frozen=True, slots=True)
class PreparedEntry:
    """An entry with the derived data that is stored along with it."""

    entry: Entry
    file_name: str
    # The digest of the entry as read from its source, so that a sync detects an edit before preparing it.
    digest: str
    # The texts to embed, keyed by their digests.
    passages: Mapping[str, str]
    # The versions of the products and hardware that the entry mentions, keyed by name.
    facts: Mapping[str, str]


class EntryRevision(NamedTuple):
    """The columns that a sync compares to detect that an entry was edited or moved."""

    revision_id: int
    file_name: str
    digest: str


class EntryStore:
    """Reads and writes the entries in the database of `engine`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get_without_body(self, revision_ids: Sequence[int]) -> dict[int, StoredEntry]:
        """Return the entries of `revision_ids` by revision id, without their text and comments.

        Deleted entries are omitted, and an edited entry is also found by its previous revision id. No scope
        is applied, so `revision_ids` must come from a scoped search.
        """
        with self._engine.connect() as connection:
            entries_by_id = _fetch_by_revision_ids(connection, _SELECT_BY_REVISION_ID, revision_ids)
            missing_ids = [revision_id for revision_id in revision_ids if revision_id not in entries_by_id]
            if missing_ids:
                entries_by_id |= _fetch_by_revision_ids(
                    connection, _SELECT_BY_PREVIOUS_REVISION_ID, missing_ids
                )
        return entries_by_id

    def iter_with_body(self, revision_ids: Sequence[int]) -> Iterator[StoredEntry]:
        """Yield the entries of `revision_ids` that still exist, with their text and comments."""
        for batch in batched(revision_ids, MAX_SQL_BATCH_SIZE):
            yield from self._fetch_entries(
                _SELECT_WITH_BODY.where(entries.c.revision_id.in_(batch)).order_by(entries.c.revision_id)
            )

    def filter_existing_ids(self, revision_ids: Sequence[int]) -> list[int]:
        """Return those of `revision_ids` that have not been deleted or replaced."""
        existing_ids: list[int] = []
        with self._engine.connect() as connection:
            for batch in batched(revision_ids, MAX_SQL_BATCH_SIZE):
                existing_ids.extend(
                    connection.scalars(select(entries.c.revision_id).where(entries.c.revision_id.in_(batch)))
                )
        return existing_ids

    def find_by_id(self, entry_id: str, scope: Scope) -> StoredEntry | None:
        """Return the entry whose public id is `entry_id`, or None if there is none in `scope`."""
        matches = self._fetch_entries(
            _restrict_to_scope(_SELECT_WITH_BODY, scope).where(entries.c.id == entry_id)
        )
        return matches[0] if matches else None

    def find_by_url(self, url: str, scope: Scope) -> list[StoredEntry]:
        """Return the entries in `scope` at `url`, ignoring its fragment: exact matches first, then cases."""
        matches = self._fetch_entries(
            _restrict_to_scope(_SELECT_WITH_BODY, scope)
            .where(entries.c.url == to_indexable_key(canonicalize_url(url)))
            .order_by(entries.c.revision_id)
        )
        return sorted(matches, key=lambda stored: (stored.entry.url != url, stored.entry.kind != "case"))

    def get_page(self, scope: Scope, after: int, limit: int) -> list[StoredEntry]:
        """Return the first `limit` entries in `scope` with a revision id above `after`, without bodies."""
        query = _restrict_to_scope(_SELECT_WITHOUT_BODY, scope).where(entries.c.revision_id > after)
        return self._fetch_entries(query.order_by(entries.c.revision_id).limit(limit))

    def get_revisions(self, source_id: int) -> dict[str, EntryRevision]:
        """Return the current revision of every entry of `source_id`, by entry key."""
        query = select(*entries.c["key", "revision_id", "file_name", "digest"]).where(
            entries.c.source_id == source_id
        )
        with self._engine.connect() as connection:
            return {
                key: EntryRevision(revision_id, file_name, digest)
                for key, revision_id, file_name, digest in connection.execute(query)
            }

    def list_facts(self) -> list[tuple[str, str]]:
        """Return (name, value) pairs: all curated facts, and one for each name that is common in threads."""
        curated_query = select(facts.c.name, facts.c.value).where(facts.c.curated).distinct()
        common_query = (
            select(facts.c.name, func.max(facts.c.value))
            .group_by(facts.c.name)
            .having(func.count() >= MIN_THREADS_PER_PRODUCT_NAME)
        )
        with self._engine.connect() as connection:
            rows = [*connection.execute(curated_query), *connection.execute(common_query)]
        return [(name, value) for name, value in rows]

    def write_entries(
        self,
        source_id: int,
        source_name: str,
        new_entries: Sequence[PreparedEntry],
        outdated_revision_ids: Sequence[int],
    ) -> list[int]:
        """Delete `outdated_revision_ids` and insert `new_entries` in one transaction.

        Return the revision ids of `new_entries`, in the same order.
        """
        with begin_write_transaction(self._engine) as connection:
            outdated_rows = _fetch_head_rows(connection, outdated_revision_ids)
            file_names = {row.file_name for row in outdated_rows}
            file_names.update(prepared.file_name for prepared in new_entries)
            _delete_fingerprints(connection, source_id, file_names)
            delete_revisions(connection, outdated_revision_ids)
            if not new_entries:
                return []
            revision_ids = _insert_entries(connection, source_id, source_name, new_entries, outdated_rows)
            entries_by_id = dict(zip(revision_ids, new_entries, strict=True))
            _insert_passages(connection, entries_by_id)
            _insert_facts(connection, entries_by_id)
            _record_changes(connection, revision_ids)
        return revision_ids

    def move_entries(self, source_id: int, new_file_names: Mapping[int, str]) -> None:
        """Assign entries of `source_id` to other files. `new_file_names` is keyed by revision id."""
        statement = (
            update(entries)
            .where(entries.c.revision_id == bindparam("moved_id"))
            .values(file_name=bindparam("new_name"))
        )
        parameters = [
            {"moved_id": revision_id, "new_name": file_name}
            for revision_id, file_name in new_file_names.items()
        ]
        with begin_write_transaction(self._engine) as connection:
            old_file_names = {row.file_name for row in _fetch_head_rows(connection, list(new_file_names))}
            _delete_fingerprints(connection, source_id, {*old_file_names, *new_file_names.values()})
            connection.execute(statement, parameters)

    def _fetch_entries(self, query: Select[Any]) -> list[StoredEntry]:
        """Return the entries that `query` selects."""
        with self._engine.connect() as connection:
            return [_to_stored_entry(row) for row in connection.execute(query)]


def delete_revisions(connection: Connection, revision_ids: Sequence[int]) -> None:
    """Delete the entries of `revision_ids` with their passages and facts, and log the changes."""
    for batch in batched(revision_ids, MAX_SQL_BATCH_SIZE):
        for table in (entries, passages, facts):
            connection.execute(delete(table).where(table.c.revision_id.in_(batch)))
        _record_changes(connection, batch)


def _record_changes(connection: Connection, revision_ids: Sequence[int]) -> None:
    connection.execute(insert(changes), [{"revision_id": revision_id} for revision_id in revision_ids])


def _fetch_by_revision_ids(
    connection: Connection, query: Select[Any], revision_ids: Sequence[int]
) -> dict[int, StoredEntry]:
    """Execute `query` with `revision_ids` as its parameter, and return the entries by revision id."""
    rows = connection.execute(query, {"revision_ids": revision_ids})
    return {stored.revision_id: stored for stored in map(_to_stored_entry, rows)}


def _fetch_head_rows(connection: Connection, revision_ids: Sequence[int]) -> list[Row[*tuple[Any, ...]]]:
    """Return the revision id, key, file name and head JSON of each of `revision_ids`."""
    query = select(*entries.c["revision_id", "key", "file_name", "head"])
    return [
        row
        for batch in batched(revision_ids, MAX_SQL_BATCH_SIZE)
        for row in connection.execute(query.where(entries.c.revision_id.in_(batch)))
    ]


def _delete_fingerprints(connection: Connection, source_id: int, file_names: set[str]) -> None:
    """Delete the fingerprints of `file_names`, whose entries are about to change.

    Otherwise a file that is reverted after an interrupted sync would match its old fingerprint and be
    skipped, and its edited entries would remain stored.
    """
    for batch in batched(file_names, MAX_SQL_BATCH_SIZE):
        connection.execute(
            delete(source_files).where(source_files.c.source_id == source_id, source_files.c.name.in_(batch))
        )


def _insert_entries(
    connection: Connection,
    source_id: int,
    source_name: str,
    new_entries: Sequence[PreparedEntry],
    outdated_rows: Sequence[Row[*tuple[Any, ...]]],
) -> list[int]:
    """Insert `new_entries`, link each to its previous revision in `outdated_rows`, and return the new ids."""
    # The title must match too: a retitled entry may describe another problem, which the terms of the previous
    # revision must not retrieve.
    previous_ids = {(row.key, deserialize_entry(row.head).title): row.revision_id for row in outdated_rows}
    rows = []
    for prepared in new_entries:
        previous_id = previous_ids.get((prepared.entry.key, prepared.entry.title))
        rows.append(_build_entry_row(source_id, source_name, prepared, previous_id))
    statement = insert(entries).returning(entries.c.revision_id, sort_by_parameter_order=True)
    return list(connection.scalars(statement, rows))


def _insert_passages(connection: Connection, entries_by_id: Mapping[int, PreparedEntry]) -> None:
    rows = [
        {"revision_id": revision_id, "digest": digest}
        for revision_id, prepared in entries_by_id.items()
        for digest in prepared.passages
    ]
    if rows:
        connection.execute(insert(passages), rows)


def _insert_facts(connection: Connection, entries_by_id: Mapping[int, PreparedEntry]) -> None:
    rows = [
        {"revision_id": revision_id, "name": name, "value": value, "curated": prepared.entry.kind != "thread"}
        for revision_id, prepared in entries_by_id.items()
        for name, value in prepared.facts.items()
        if is_indexable(name)
    ]
    if rows:
        connection.execute(insert(facts), rows)


def _build_entry_row(
    source_id: int, source_name: str, prepared: PreparedEntry, previous_revision_id: int | None
) -> dict[str, object]:
    """Return the column values of `prepared` for the `entries` table."""
    entry = prepared.entry
    head_json, body_json = serialize_head_and_body(entry)
    return {
        "id": compute_entry_id(source_name, entry.key),
        "source_id": source_id,
        "key": entry.key,
        "file_name": prepared.file_name,
        "digest": prepared.digest,
        "url": to_indexable_key(canonicalize_url(entry.url)),
        "kind": entry.kind,
        "status": entry.status,
        "head": head_json,
        "body": body_json,
        "previous_revision_id": previous_revision_id,
    }


def _to_stored_entry(row: Row[*tuple[Any, ...]]) -> StoredEntry:
    """Deserialize `row`, which ends with the head JSON and, if it was selected, the body JSON."""
    revision_id, entry_id, source_name, *json_columns = row
    return StoredEntry(revision_id, entry_id, source_name, deserialize_entry(*json_columns))


def _restrict_to_scope(query: Select[Any], scope: Scope) -> Select[Any]:
    """Return `query` filtered by the sources, kinds and statuses that `scope` allows."""
    filters = (
        (sources.c.name, scope.sources),
        (entries.c.kind, scope.kinds),
        (entries.c.status, scope.statuses),
    )
    return query.where(*(column.in_(allowed) for column, allowed in filters if allowed is not None))
