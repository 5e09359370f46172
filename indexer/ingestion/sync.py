"""Apply the event stream of one source to its stored entries."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import NamedTuple

from indexer.ingestion.embedding import EmbeddingQueue
from indexer.ingestion.preparation import prepare_entry, redact_nested_strings
from indexer.models.progress import ProgressCallback, SyncReport
from indexer.models.source_events import (
    Checkpoint,
    EntryDeleted,
    ListingComplete,
    SkippedItem,
    SourceEventStream,
    SourceFile,
    SyncState,
)
from indexer.store import Store
from indexer.store.entries import EntryRevision, PreparedEntry
from indexer.store.keys import compute_digest, is_indexable
from indexer.store.serialization import serialize_entry
from indexer.store.sources import SourceRecord
from indexer.workers import WorkerPool
from kb.entries import Entry
from kb.errors import CasebookError, UnavailableError
from kb.text.redaction import redact_secrets
from kb.threads import learn_boilerplate, strip_boilerplate

# Increment this when a change to the file, paste or thread parsers produces different entries. The next sync
# then reads every source again.
PARSER_VERSION = 1
# Boilerplate is learned per batch, which must be large enough to reveal a template but fit in memory.
MAX_ENTRIES_PER_BATCH = 2500
# Small, so that embedding starts early and each transaction is short.
MAX_ENTRIES_PER_COMMIT = 250

_MAX_QUOTED_ERROR_CHARS = 200
_MAX_KEY_PREFIX_CHARS = 200


class _PendingEntry(NamedTuple):
    """A new or edited entry that has been redacted but not yet prepared."""

    entry: Entry
    file_name: str
    source_digest: str


class _FlushedThread(NamedTuple):
    """A thread that a checkpoint stored before its batch ended, and the boilerplate known at that time."""

    pending: _PendingEntry
    boilerplate: frozenset[str]


def reset_stale_sync_state(
    store: Store, record: SourceRecord, read_events: Callable[[SyncState], SourceEventStream]
) -> None:
    """Reset the sync state of `record` if it predates PARSER_VERSION, so that the source is read again.

    The state is kept if `read_events` fails with the stored cursor. The caller must hold the write lock.
    """
    if record.parser_version >= PARSER_VERSION:
        return
    with suppress(CasebookError):
        # A reader may need the cursor to distinguish a missing token from an emptied issue tracker, so the
        # source is tested with the cursor before the cursor is discarded.
        if record.cursor:
            entry_keys = frozenset(store.entries.get_revisions(record.id))
            next(read_events(SyncState(entry_keys=entry_keys, cursor=record.cursor)), None)
        store.sources.reset_sync_state(record.id, PARSER_VERSION)


class SourceSync:
    """Processes one event stream of the source in `record`. The caller must hold the write lock."""

    def __init__(
        self,
        store: Store,
        record: SourceRecord,
        embedding: EmbeddingQueue,
        progress: ProgressCallback,
        workers: WorkerPool,
    ) -> None:
        self._store = store
        self._record = record
        self._embedding = embedding
        self._workers = workers
        self._report_progress = progress
        self._report = SyncReport(record.source.name)
        self._boilerplate = record.boilerplate

        # The state of entries, by entry key.
        self._revisions = store.entries.get_revisions(record.id)
        self._file_names_by_seen_key: dict[str, str] = {}
        self._pending_entries: dict[str, _PendingEntry] = {}
        self._flushed_threads: dict[str, _FlushedThread] = {}
        # The new file name of each unchanged entry that has moved, by revision id.
        self._moved_entries: dict[int, str] = {}

        # The state of files, by file name.
        self._current_file = ""
        self._previous_fingerprints = store.sources.get_fingerprints(record.id)
        # A fingerprint of None makes the next sync read the file again.
        self._new_fingerprints: dict[str, str | None] = {}
        # Unchanged or unreadable files, whose stored entries are kept although the stream omits them.
        self._retained_files: set[str] = set()
        # Files from which an entry has moved to another file.
        self._files_with_moved_entries: set[str] = set()

    def apply_events(self, read_events: Callable[[SyncState], SourceEventStream]) -> SyncReport:
        """Apply the events that `read_events` yields, and return the report.

        An error in the source ends the stream and is recorded in the report. Earlier events still apply.
        """
        report = self._report
        state = SyncState(self._previous_fingerprints, frozenset(self._revisions), self._record.cursor)
        try:
            for event in read_events(state):
                self._handle_event(event)
        except UnavailableError:
            # The database or the disk has failed, which is not an error of this source.
            raise
        except CasebookError as error:
            report.error = redact_secrets(str(error))
        self._finish_batch()
        report.unchanged = len(self._revisions) - report.added - report.changed
        self._store.sources.record_sync_result(
            self._record.id, _list_errors(report), is_complete=report.error is None
        )
        return report

    def _handle_event(
        self, event: Entry | SourceFile | SkippedItem | EntryDeleted | Checkpoint | ListingComplete
    ) -> None:
        match event:
            case Entry():
                self._handle_entry(event)
            case SourceFile(file_name, fingerprint):
                self._start_file(file_name, fingerprint)
            case SkippedItem():
                self._record_skipped_item(event)
            case EntryDeleted(key):
                self._handle_deletion(key)
            case Checkpoint(cursor):
                self._save_checkpoint(cursor)
            case ListingComplete():
                self._finish_listing()

    def _handle_entry(self, entry: Entry) -> None:
        """Queue `entry` if it is new or edited. Skip it if another file already defines its key."""
        key = _to_stored_key(entry.key)
        file_name = self._current_file
        defining_file = self._find_defining_file(key)
        if defining_file and defining_file != file_name:
            # Every sync reads this file again, so that it supplies the entry if the other file is deleted.
            self._new_fingerprints[file_name] = None
            reason = f"{key} is also in {defining_file}"
            self._report.skipped.append(SkippedItem(file_name, reason, is_error=False))
            return
        self._file_names_by_seen_key[key] = file_name
        try:
            source_digest = compute_digest(b"%d%b" % (PARSER_VERSION, serialize_entry(entry)))
        except ValueError:
            reason = f"{key!a} has text that is not valid Unicode"
            self._record_skipped_item(SkippedItem(file_name or key, reason))
            return

        revision = self._revisions.get(key)
        if revision is not None and revision.file_name != file_name:
            self._files_with_moved_entries.add(revision.file_name)
        if revision is None or revision.digest != source_digest or key in self._pending_entries:
            self._flushed_threads.pop(key, None)
            redacted_entry = replace(redact_nested_strings(entry), key=key)
            self._pending_entries[key] = _PendingEntry(redacted_entry, file_name, source_digest)
            self._workers.reserve_workers(len(self._pending_entries))
        elif revision.file_name != file_name:
            self._moved_entries[revision.revision_id] = file_name

        self._report_progress("Reading", len(self._file_names_by_seen_key), None)
        if len(self._pending_entries) + len(self._flushed_threads) >= MAX_ENTRIES_PER_BATCH:
            self._finish_batch()

    def _find_defining_file(self, key: str) -> str | None:
        """Return the file that has defined `key` so far in this sync, either as read or as retained."""
        if file_name := self._file_names_by_seen_key.get(key):
            return file_name
        revision = self._revisions.get(key)
        if revision is not None and revision.file_name in self._retained_files:
            return revision.file_name
        return None

    def _start_file(self, file_name: str, fingerprint: str) -> None:
        """Make `file_name` the current file, and retain its stored entries if `fingerprint` is unchanged."""
        stored_name = _to_stored_key(file_name)
        self._current_file = stored_name
        # The reader looks up fingerprints by the original name, so a file that is stored under another name
        # gets no fingerprint and is read by every sync.
        self._new_fingerprints[stored_name] = fingerprint if stored_name == file_name else None
        if self._previous_fingerprints.get(file_name) == fingerprint:
            self._retained_files.add(file_name)

    def _record_skipped_item(self, skipped: SkippedItem) -> None:
        """Add `skipped` to the report. If it is an error, retain the stored entries of the current file."""
        self._report.skipped.append(redact_nested_strings(skipped))
        if skipped.is_error:
            # Without a fingerprint, every sync reads the file again and reports its error again.
            self._new_fingerprints[self._current_file] = None
            self._retained_files.add(self._current_file)

    def _handle_deletion(self, key: str) -> None:
        """Delete the entry with `key`, which is its original key or the stored key from the SyncState."""
        stored_key = key if key in self._revisions else _to_stored_key(key)
        self._pending_entries.pop(stored_key, None)
        self._flushed_threads.pop(stored_key, None)
        self._delete_entries([stored_key])

    def _save_checkpoint(self, cursor: str) -> None:
        """Store the pending entries and then `cursor`, without ending the current batch."""
        pending_threads = {
            key: pending for key, pending in self._pending_entries.items() if pending.entry.kind == "thread"
        }
        self._flush_pending_entries()
        for key, pending in pending_threads.items():
            self._flushed_threads[key] = _FlushedThread(pending, self._boilerplate)
        self._store.sources.set_cursor(self._record.id, cursor)

    def _finish_batch(self) -> None:
        """Store the pending entries, and rewrite the flushed threads that contain newly learned boilerplate.

        One page from an issue tracker may have too few threads to reveal a template that the batch does.
        """
        flushed_threads = list(self._flushed_threads.values())
        self._flushed_threads = {}
        if flushed_threads:
            flushed_entries = [thread.pending for thread in flushed_threads]
            self._update_boilerplate([*flushed_entries, *self._pending_entries.values()])
        self._flush_pending_entries()
        self._write_entries(
            [thread.pending for thread in flushed_threads if _has_new_boilerplate(thread, self._boilerplate)]
        )

    def _flush_pending_entries(self) -> None:
        """Learn boilerplate from the pending entries, store them, and count them in the report."""
        batch = list(self._pending_entries.values())
        self._pending_entries = {}
        self._update_boilerplate(batch)
        added_count, changed_count = self._write_entries(batch)
        self._report.added += added_count
        self._report.changed += changed_count

    def _update_boilerplate(self, batch: Iterable[_PendingEntry]) -> None:
        """Add the lines that recur in the threads of `batch` to the source's stored boilerplate."""
        learned = learn_boilerplate(pending.entry for pending in batch if pending.entry.kind == "thread")
        if not learned <= self._boilerplate:
            self._boilerplate |= learned
            self._store.sources.set_boilerplate(self._record.id, self._boilerplate)

    def _write_entries(self, batch: list[_PendingEntry]) -> tuple[int, int]:
        """Prepare and store `batch`, and return the numbers of added and of changed entries."""
        added_count = 0
        changed_count = 0
        results = self._workers.map_items(partial(_try_prepare_entry, boilerplate=self._boilerplate), batch)
        for commit_batch in batched(zip(batch, results, strict=True), MAX_ENTRIES_PER_COMMIT):
            new_entries = self._drop_skipped_entries(commit_batch)
            replaced_count = self._commit_entries(new_entries)
            added_count += len(new_entries) - replaced_count
            changed_count += replaced_count
        return added_count, changed_count

    def _drop_skipped_entries(
        self, results: Iterable[tuple[_PendingEntry, PreparedEntry | SkippedItem]]
    ) -> list[PreparedEntry]:
        """Return the prepared entries in `results`, and report the others as skipped."""
        prepared_entries = []
        for pending, result in results:
            if isinstance(result, SkippedItem):
                self._report.skipped.append(result)
                self._new_fingerprints[pending.file_name] = None
            else:
                prepared_entries.append(result)
        return prepared_entries

    def _commit_entries(self, new_entries: list[PreparedEntry]) -> int:
        """Store `new_entries` in one transaction, start embedding them, and return how many were edits."""
        keys = [prepared.entry.key for prepared in new_entries]
        outdated_ids = [self._revisions[key].revision_id for key in keys if key in self._revisions]
        new_ids = self._store.entries.write_entries(
            self._record.id, self._report.source, new_entries, outdated_ids
        )
        passages: dict[str, str] = {}
        for key, revision_id, prepared in zip(keys, new_ids, new_entries, strict=True):
            self._revisions[key] = EntryRevision(revision_id, prepared.file_name, prepared.digest)
            passages.update(prepared.passages)
        self._embedding.enqueue_texts(passages)
        return len(outdated_ids)

    def _finish_listing(self) -> None:
        """Store the pending entries, delete those that the listing omitted, and save the fingerprints."""
        self._finish_batch()
        if self._moved_entries:
            self._store.entries.move_entries(self._record.id, self._moved_entries)
        omitted_keys = [
            key
            for key, revision in self._revisions.items()
            if key not in self._file_names_by_seen_key and revision.file_name not in self._retained_files
        ]
        self._delete_entries(omitted_keys)
        # This must be last, because a file whose fingerprint is stored is not read again after a crash.
        self._save_fingerprints()

    def _save_fingerprints(self) -> None:
        """Store the fingerprints that have changed, and delete those of files that no longer exist."""
        stored_fingerprints = self._store.sources.get_fingerprints(self._record.id)
        fingerprints: dict[str, str | None] = dict.fromkeys(stored_fingerprints)
        fingerprints.update(self._new_fingerprints)
        # A file that was not read still contains the entry that moved out of it. The next sync must read it,
        # so that it supplies the entry again if the other file is deleted.
        for file_name in self._files_with_moved_entries & self._retained_files:
            fingerprints[file_name] = None
        changed_fingerprints = {
            file_name: fingerprint
            for file_name, fingerprint in fingerprints.items()
            if fingerprint != stored_fingerprints.get(file_name)
        }
        self._store.sources.set_fingerprints(self._record.id, changed_fingerprints)

    def _delete_entries(self, keys: list[str]) -> None:
        """Delete the stored entries with `keys`, ignoring unknown keys, and count them in the report."""
        revision_ids = [self._revisions.pop(key).revision_id for key in keys if key in self._revisions]
        if revision_ids:
            self._store.entries.write_entries(self._record.id, self._report.source, [], revision_ids)
            self._report.removed += len(revision_ids)


def _try_prepare_entry(pending: _PendingEntry, boilerplate: frozenset[str]) -> PreparedEntry | SkippedItem:
    """Return `pending` as a prepared entry, or the reason why it is skipped."""
    entry, file_name, source_digest = pending
    try:
        return prepare_entry(entry, file_name, source_digest, boilerplate)
    except Exception as error:
        # The parsers run on arbitrary text, and a failure on one entry must not abort the sync.
        message = redact_secrets(str(error))[:_MAX_QUOTED_ERROR_CHARS]
        return SkippedItem(
            file_name or entry.url, f"{entry.key} cannot be read ({type(error).__name__}: {message})"
        )


def _list_errors(report: SyncReport) -> list[str]:
    """Return the error that ended the sync in `report`, if any, followed by those of its skipped items."""
    item_errors = [f"{skipped.location}: {skipped.reason}" for skipped in report.skipped if skipped.is_error]
    return [report.error, *item_errors] if report.error else item_errors


def _to_stored_key(key: str) -> str:
    """Return `key`, or a substitute if it contains a credential or a database index would reject it.

    The substitute is a digest, which keeps similar keys distinct, followed by a redacted prefix of `key`.
    """
    redacted_key = redact_secrets(key)
    if redacted_key == key and is_indexable(key):
        return key
    prefix = redacted_key[:_MAX_KEY_PREFIX_CHARS].replace("\0", "")
    return f"{compute_digest(key.encode(errors='backslashreplace'))} {prefix}"


def _has_new_boilerplate(thread: _FlushedThread, boilerplate: frozenset[str]) -> bool:
    """Return whether `thread` contains lines of `boilerplate` that were learned after it was stored."""
    if len(thread.boilerplate) >= len(boilerplate):
        return False
    entry = thread.pending.entry
    posts = (entry.text, *(comment.text for comment in entry.comments))
    return any(
        strip_boilerplate(post, thread.boilerplate) != strip_boilerplate(post, boilerplate) for post in posts
    )
