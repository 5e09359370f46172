"""Support sources whose entries another program pushes through the API."""

import re
from collections.abc import Collection, Sequence

from indexer.models.source_events import EntryDeleted, Source, SourceEventStream, SyncState
from indexer.settings import TrackerSettings
from kb.entries import Entry
from kb.errors import CasebookError

_LOCATION_PREFIX = "pushed:"


def locate_pushed(raw_location: str) -> tuple[str, str]:
    """Return the source name and the normalized location for a `raw_location` of the form `pushed:NAME`."""
    name = raw_location[len(_LOCATION_PREFIX) :]
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise CasebookError(
            f"{raw_location}: write pushed:NAME, with letters, digits, dots and dashes in the name."
        )
    return name, _LOCATION_PREFIX + name


def read_pushed(source: Source, sync_state: SyncState, settings: TrackerSettings) -> SourceEventStream:
    """Return an empty event stream. It has no ListingComplete event, so no entry of `source` is deleted."""
    return iter(())


def is_pushed(source: Source) -> bool:
    """Return whether `source` receives its entries through the API."""
    return source.location.startswith(_LOCATION_PREFIX)


def replace_entries(
    keys: Collection[str], entries: Sequence[Entry], sync_state: SyncState
) -> SourceEventStream:
    """Yield `entries`, then delete the other entries that `sync_state` has under `keys`.

    A key also covers the sections of its page, whose keys have the form `key#anchor`.
    """
    yield from entries
    stale_keys = sync_state.entry_keys - {entry.key for entry in entries}
    yield from (EntryDeleted(key) for key in stale_keys if key.partition("#")[0] in keys)
