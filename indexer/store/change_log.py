"""Read the change log that derived indexes replay, and store the properties that they depend on."""

from typing import NamedTuple

from sqlalchemy import Engine, delete, func, insert, select

from indexer.store.locking import begin_write_transaction
from indexer.store.schema import changes, entries, properties

_SELECT_POSITION = select(properties.c.value, select(func.max(changes.c.sequence)).scalar_subquery()).where(
    properties.c.name == "identity"
)


class LogPosition(NamedTuple):
    """A position in the change log of one knowledge base."""

    # The random id of the knowledge base. Restoring a backup assigns a new one.
    identity: str
    sequence: int


class ChangeLog:
    """Accesses the change log and the properties in the database of `engine`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get_position(self) -> LogPosition:
        """Return the position of the latest change."""
        with self._engine.connect() as connection:
            identity, sequence = connection.execute(_SELECT_POSITION).one()
        return LogPosition(identity, sequence or 0)

    def get_latest_sequence(self) -> int:
        """Return the sequence number of the latest change, or 0 if the log is empty."""
        return self.get_position().sequence

    def has_entry_changes(self) -> bool:
        """Return whether any entry has ever been stored, even if it has since been deleted."""
        query = select(changes.c.revision_id).where(changes.c.revision_id.is_not(None)).limit(1)
        with self._engine.connect() as connection:
            return connection.scalar(query) is not None

    def list_changed_revisions(self, sequence: int) -> list[int]:
        """Return the sorted revision ids that were added or deleted after `sequence`.

        If `sequence` is 0, return only the revision ids that currently exist.
        """
        if sequence:
            query = select(changes.c.revision_id).where(
                changes.c.sequence > sequence, changes.c.revision_id.is_not(None)
            )
        else:
            query = select(entries.c.revision_id)
        with self._engine.connect() as connection:
            return sorted(set(connection.scalars(query)))

    def get_properties(self) -> dict[str, str]:
        """Return the values of all properties by name."""
        with self._engine.connect() as connection:
            return {row.name: row.value for row in connection.execute(select(properties))}

    def set_properties(self, **values: str | None) -> None:
        """Set the properties in `values` in one transaction, and delete those whose value is None.

        The change is logged, so every reader sees the new values in its next snapshot.
        """
        with begin_write_transaction(self._engine) as connection:
            connection.execute(delete(properties).where(properties.c.name.in_(values)))
            for name, value in values.items():
                if value is not None:
                    connection.execute(insert(properties), {"name": name, "value": value})
            connection.execute(insert(changes), {"revision_id": None})
