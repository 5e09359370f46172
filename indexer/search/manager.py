"""Manage this machine's derived indexes, and the snapshot of them that this process queries."""

import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from indexer.models.progress import ProgressCallback, ignore_progress
from indexer.search.allocator import limit_malloc_arenas
from indexer.search.commit import TERMS_DIRECTORY_NAME, OpenedCommit, open_last_commit
from indexer.search.refresher import IndexRefresher
from indexer.search.replay import replay_change_log
from indexer.search.snapshot import Snapshot
from indexer.search.tantivy_files import SegmentChangeDetector
from indexer.store import Store
from indexer.store.change_log import LogPosition
from indexer.store.errors import translate_disk_errors
from indexer.store.locking import has_local_writer
from indexer.workers import WorkerPool
from kb.errors import CasebookError, UnavailableError
from kb.text.environment import EnvironmentVocabulary

# Increment this when terms, term vectors or metadata records change. The derived indexes are then rebuilt.
INDEX_VERSION = 1
# How long a query waits for the refresher to rebuild the indexes.
REBUILD_TIMEOUT_SECONDS = 5
REBUILD_POLL_INTERVAL_SECONDS = 0.05
# The indexes of another INDEX_VERSION are kept this long after their last change, because a process that
# has not been restarted may still use them.
OTHER_VERSION_RETENTION_SECONDS = 86_400
MAX_OPEN_ATTEMPTS = 5


class IndexManager:
    """Keeps the indexes in `data_directory` consistent with `store`, and provides snapshots of them."""

    def __init__(self, store: Store, data_directory: Path) -> None:
        self._store = store
        self._data_directory = data_directory
        self._lock_path = data_directory / "index.lock"
        self._snapshot: Snapshot | None = None
        self._change_detector: SegmentChangeDetector | None = None
        self._load_lock = threading.Lock()
        self._refresher: IndexRefresher | None = None

    def get_snapshot(self) -> Snapshot:
        """Return the latest usable snapshot, which may lag behind a writer or the refresher.

        Raise UnavailableError if there is none and a rebuild fails or times out.
        """
        position = self._store.change_log.get_position()
        snapshot = self._get_usable_snapshot(position)
        if snapshot and snapshot.commit.sequence == position.sequence:
            return snapshot
        snapshot = self._load_snapshot(position)
        if self._refresher and self._snapshot:
            return snapshot or self._wait_for_rebuild()
        if snapshot is None:
            return self._build_snapshot()
        # A writer on this machine updates the indexes itself.
        if snapshot.commit.sequence < position.sequence and not has_local_writer(self._data_directory):
            with suppress(Timeout, UnavailableError):
                self.replay_changes(blocking=False)
            return self._load_snapshot(position) or snapshot
        return snapshot

    def replay_changes(
        self,
        progress: ProgressCallback = ignore_progress,
        *,
        blocking: bool = True,
        workers: WorkerPool | None = None,
    ) -> None:
        """Apply the change log to the index files, or rebuild them if they are missing or corrupt.

        If another replay is running, wait for it if `blocking`, and otherwise raise `filelock.Timeout`.
        Entries are analyzed by `workers`, or else in this process.
        """
        lock = FileLock(self._lock_path, blocking=blocking)
        # tantivy reports a failed write as a ValueError.
        with translate_disk_errors(self._data_directory, ValueError), lock:
            position = self._store.change_log.get_position()
            self._delete_obsolete_indexes(position)
            replay_change_log(self._store, self.get_directory(position), progress, workers or WorkerPool())

    def discard_files(self) -> None:
        """Delete the index files and the snapshot, so that the next snapshot is rebuilt from the database."""
        with FileLock(self._lock_path):
            shutil.rmtree(self.get_directory(self._store.change_log.get_position()), ignore_errors=True)
            self._snapshot = None

    def start_refresher(self) -> None:
        """Start replaying changes on a thread. After the first snapshot, no query replays them itself.

        This also limits the number of malloc arenas, which applies to the entire process.
        """
        if self._refresher is None:
            limit_malloc_arenas()
            self._refresher = IndexRefresher(self._poll_change_log)

    def close(self) -> None:
        """Stop the refresher, if it is running."""
        if self._refresher:
            self._refresher.close()
            self._refresher = None

    def get_directory(self, position: LogPosition) -> Path:
        """Return the index directory of the knowledge base whose identity is in `position`."""
        return self._data_directory / "index" / f"{INDEX_VERSION}-{position.identity}"

    def _get_usable_snapshot(self, position: LogPosition) -> Snapshot | None:
        """Return the loaded snapshot if its files are unmodified and it is valid at `position`, or None."""
        # `_load_snapshot` assigns these in the reverse order, so a snapshot is never validated by the
        # detector of a later one.
        change_detector = self._change_detector
        snapshot = self._snapshot
        if snapshot is None or change_detector is None or change_detector.has_modified_files():
            return None
        # A snapshot from before a restore has none of the current revision ids, so nothing would match.
        if snapshot.properties["identity"] != position.identity:
            return None
        # A snapshot is ahead of `position` if it was loaded after `position` was read, which is valid, or if
        # the database was replaced with an older copy.
        sequence = snapshot.commit.sequence
        if sequence > position.sequence and sequence > self._store.change_log.get_latest_sequence():
            return None
        return snapshot

    def _load_snapshot(self, position: LogPosition) -> Snapshot | None:
        """Load the last commit on disk, by any process, and return the snapshot if usable at `position`."""
        index_directory = self.get_directory(position)
        with self._load_lock:
            snapshot = self._get_usable_snapshot(position)
            if opened := open_last_commit(index_directory, snapshot.commit_id if snapshot else ""):
                previous_snapshot = self._snapshot
                self._snapshot = self._create_snapshot(opened, position.identity)
                self._change_detector = SegmentChangeDetector(index_directory / TERMS_DIRECTORY_NAME)
                if previous_snapshot:
                    previous_snapshot.release_scoped_indexes()
            return self._get_usable_snapshot(position)

    def _create_snapshot(self, opened: OpenedCommit, identity: str) -> Snapshot:
        """Return a snapshot of `opened`, which is a commit of the knowledge base with `identity`."""
        store = self._store
        return Snapshot(
            searcher=opened.searcher,
            commit_id=opened.commit_id,
            commit=opened.commit,
            source_ids_by_name={record.source.name: record.id for record in store.sources.list_sources()},
            vocabulary=EnvironmentVocabulary.from_facts(store.entries.list_facts()),
            properties=store.change_log.get_properties() | {"identity": identity},
            load_encoder=store.encoders.load_encoder,
        )

    def _build_snapshot(self) -> Snapshot:
        """Replay the change log on this thread, and return the resulting snapshot."""
        # Between the replay and the load, another process may commit and delete the files of this commit.
        for _ in range(MAX_OPEN_ATTEMPTS):
            self.replay_changes()
            if snapshot := self._load_snapshot(self._store.change_log.get_position()):
                return snapshot
        raise UnavailableError(
            f"The indexes in {self._data_directory} do not open even when rebuilt. Check its disk."
        )

    def _wait_for_rebuild(self) -> Snapshot:
        """Return the next usable snapshot, or raise UnavailableError after REBUILD_TIMEOUT_SECONDS."""
        deadline = time.monotonic() + REBUILD_TIMEOUT_SECONDS
        while not (snapshot := self._get_usable_snapshot(self._store.change_log.get_position())):
            if time.monotonic() > deadline:
                raise UnavailableError("The indexes are being built anew. Try again shortly.")
            time.sleep(REBUILD_POLL_INTERVAL_SECONDS)
        return snapshot

    def _poll_change_log(self, progress: ProgressCallback) -> str:
        """Replace the snapshot if it is stale or unusable, and return the commit id that it had before."""
        previous_snapshot = self._snapshot
        if previous_snapshot is None:
            return ""
        position = self._store.change_log.get_position()
        snapshot = self._get_usable_snapshot(position)
        if snapshot is None or snapshot.commit.sequence < position.sequence:
            self._preload_encoder(previous_snapshot)
            self.replay_changes(progress, blocking=False)
            self._load_snapshot(position)
        return previous_snapshot.commit_id

    def _preload_encoder(self, snapshot: Snapshot) -> None:
        """Load the active encoder if `snapshot` has another, so that no query waits for the new model."""
        properties = self._store.change_log.get_properties()
        encoder_name = properties.get("encoder")
        if not encoder_name or encoder_name == snapshot.commit.encoder:
            return
        try:
            self._store.encoders.load_encoder(encoder_name)
        except CasebookError:
            # An encoder that is being replaced, as in a restored backup, is optional: see `Snapshot.encoder`.
            if "pending_encoder" not in properties:
                raise

    def _delete_obsolete_indexes(self, position: LogPosition) -> None:
        """Delete the indexes of identities other than that in `position`, and idle ones of other versions."""
        current_directory = self.get_directory(position)
        for directory in set(current_directory.parent.glob("*")) - {current_directory}:
            is_idle = time.time() - directory.stat().st_mtime > OTHER_VERSION_RETENTION_SECONDS
            if is_idle or not directory.name.endswith(position.identity):
                shutil.rmtree(directory, ignore_errors=True)
