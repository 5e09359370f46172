"""The read interface that `EntryStore` and `CorrectedEntryStore` share."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from indexer.models.scope import Scope
from indexer.store.entries import StoredEntry


class EntryReader(Protocol):
    """Reads entries, with or without corrections applied."""

    def get_without_body(self, revision_ids: Sequence[int]) -> dict[int, StoredEntry]:
        """Return the entries of `revision_ids` by revision id. Their text and comments may be omitted."""

    def iter_with_body(self, revision_ids: Sequence[int]) -> Iterator[StoredEntry]:
        """Yield the entries of `revision_ids`, with their text and comments."""

    def find_by_id(self, entry_id: str, scope: Scope) -> StoredEntry | None:
        """Return the entry whose public id is `entry_id`, or None if there is none in `scope`."""

    def find_by_url(self, url: str, scope: Scope) -> list[StoredEntry]:
        """Return the entries in `scope` at `url`, ignoring its fragment: exact matches first, then cases."""

    def get_page(self, scope: Scope, after: int, limit: int) -> list[StoredEntry]:
        """Return the first `limit` entries in `scope` with a revision id above `after`, without bodies."""
