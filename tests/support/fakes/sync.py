"""An in-memory sync target, for testing a source without a database or an encoder."""

from pathlib import Path

from indexer.models.source_events import Checkpoint, EntryDeleted, SkippedItem, SyncState
from indexer.sources import read_source
from kb.entries import Entry


class FakeStore:
    """The entries, cursor and skipped items that a knowledge base would store for `source`."""

    def __init__(self, source):
        self.source = source
        self.entries = {}
        self.cursor = None
        self.skipped = []

    @property
    def sync_state(self):
        return SyncState(entry_keys=frozenset(self.entries), cursor=self.cursor)

    @property
    def titles(self):
        return sorted(entry.title for entry in self.entries.values())

    def get_comment_texts(self, title):
        """Return the text of each comment on the one entry that has `title`."""
        (entry,) = (entry for entry in self.entries.values() if entry.title == title)
        return [comment.text for comment in entry.comments]

    def sync_source(self):
        """Read the source from `sync_state`, apply its events and return this store."""
        return self.apply_events(read_source(self.source, self.sync_state, Path()))

    def apply_events(self, events):
        """Apply the source events in `events` and return this store."""
        self.skipped = []
        for event in events:
            match event:
                case Entry():
                    self.entries[event.key] = event
                case EntryDeleted(key):
                    self.entries.pop(key, None)
                case Checkpoint(cursor):
                    self.cursor = cursor
                case SkippedItem():
                    self.skipped.append(event)
        return self
