"""Provide the facade of the indexer: a knowledge base with one writer at a time and any number of readers."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from indexer.encoders.loading import DEFAULT_ENCODER
from indexer.ingestion.encoder_upgrade import BackgroundUpgrade
from indexer.models.progress import ProgressCallback, SyncReport, ignore_progress
from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.search.manager import IndexManager
from indexer.search.snapshot import Snapshot
from indexer.store import Store
from indexer.store.database import open_activity_database, open_database, truncate_wal
from indexer.store.directories import delete_tree
from indexer.store.errors import translate_disk_errors
from indexer.store.locking import acquire_write_lock, is_postgres
from indexer.workers import WorkerPool
from kb.errors import CasebookError

# The subdirectory of the data directory that contains each source's workspace, such as a Git clone.
WORKSPACES_DIRECTORY_NAME = "sources"
# After a failed download only a sync retries the encoder upgrade for this long, so that queries on a machine
# without a connection do not each wait for a timeout. The file's modification time is that of the failure.
UPGRADE_RETRY_SECONDS = 86_400
UPGRADE_FAILURE_FILE_NAME = "encoder-upgrade.failed"

SourceReader = Callable[[SyncState], SourceEventStream]

logger = logging.getLogger(__name__)


class KnowledgeBase:
    """A database of entries, with the indexes that are derived from it.

    Every method that has a `timeout_seconds` parameter acquires the write lock: see `begin_write`.
    """

    def __init__(
        self, data_directory: Path, encoder_name: str | None = None, database_url: str | None = None
    ) -> None:
        """Open the knowledge base in `data_directory`, or create it.

        The next sync switches to the model `encoder_name`; None keeps the active one. With a PostgreSQL
        `database_url`, `data_directory` contains only files that this machine can regenerate.
        """
        try:
            # Only the owner has access, because the directory contains private tickets and pastes.
            data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.store = Store(open_database(data_directory, database_url))
        except OSError as error:
            raise CasebookError(
                f"{data_directory} cannot be used as the data folder: {error.strerror}."
            ) from error
        self.data_directory = data_directory
        self.indexes = IndexManager(self.store, data_directory)
        self._configured_encoder = encoder_name
        # Only the holder of the write lock uses it.
        self._workers = WorkerPool()
        self._background_upgrade: BackgroundUpgrade | None = None

    def close(self) -> None:
        """Stop the background threads and close the database connections."""
        if self._background_upgrade:
            self._background_upgrade.close()
        self.indexes.close()
        self.store.engine.dispose()

    def get_snapshot(self) -> Snapshot:
        """Return the latest searchable snapshot. This waits for a rebuild only if no index is usable."""
        return self.indexes.get_snapshot()

    def add_sources(
        self,
        sources: Sequence[Source],
        progress: ProgressCallback = ignore_progress,
        *,
        timeout_seconds: float | None = None,
    ) -> list[SyncReport]:
        """Register and sync `sources`, and return their reports.

        A new source that yields no entry is unregistered again if it failed or is a single file.
        """
        with self.begin_write(progress, timeout_seconds=timeout_seconds):
            # This is first, so that no source is registered if the model fails to load.
            encoder_name = self._select_encoder()
            if not is_postgres(self.store.engine):
                # Create the activity database now, because the disk may be full at the first query.
                open_activity_database(self.data_directory, self.store.engine).dispose()
            existing_names = {record.source.name for record in self.store.sources.list_sources()}
            for source in sources:
                self.store.sources.register_source(source)
            readers = {source.name: self._prepare_reader(source) for source in sources}
            reports = self._run_sync(readers, encoder_name, progress)
            new_sources = [source for source in sources if source.name not in existing_names]
            self._unregister_empty_sources(new_sources, reports)
            return reports

    def sync_sources(
        self,
        names: Sequence[str] = (),
        progress: ProgressCallback = ignore_progress,
        *,
        timeout_seconds: float | None = None,
    ) -> list[SyncReport]:
        """Sync the sources in `names`, or all sources if it is empty, and return their reports."""
        with self.begin_write(progress, timeout_seconds=timeout_seconds):
            if names:
                records = [self.store.sources.get_source(name) for name in names]
            else:
                records = self.store.sources.list_sources()
            readers = {record.source.name: self._prepare_reader(record.source) for record in records}
            return self._run_sync(readers, self._select_encoder(), progress)

    def apply_events(
        self,
        source_name: str,
        read_events: SourceReader,
        progress: ProgressCallback = ignore_progress,
        *,
        timeout_seconds: float | None = None,
    ) -> SyncReport:
        """Apply the events from `read_events`, such as a webhook's, to the source `source_name`."""
        with self.begin_write(progress, timeout_seconds=timeout_seconds):
            (report,) = self._run_sync({source_name: read_events}, self._select_encoder(), progress)
            return report

    def remove_source(
        self,
        source_name: str,
        progress: ProgressCallback = ignore_progress,
        *,
        timeout_seconds: float | None = None,
    ) -> int:
        """Delete the source `source_name` and all data derived from it, and return its number of entries."""
        with self.begin_write(progress, timeout_seconds=timeout_seconds):
            encoder_name = self.store.change_log.get_properties().get("encoder", "")
            thread_ids = self.store.projections.list_thread_revisions()
            deleted_count = self._delete_source(source_name)
            self.store.vectors.delete_unused(encoder_name)
            if self.store.projections.list_thread_revisions() != thread_ids:
                self._refit_projection(encoder_name)
            truncate_wal(self.store.engine)
            return deleted_count

    def upgrade_encoder(self, progress: ProgressCallback = ignore_progress) -> None:
        """Switch to the encoder that a migration has scheduled, if there is one and it can be loaded.

        Raise BusyError if another writer holds the write lock.
        """
        properties = self.store.change_log.get_properties()
        pending_encoder = properties.get("pending_encoder")
        if pending_encoder is None:
            return
        if self._configured_encoder == properties["encoder"]:
            # The user has chosen the active encoder, which cancels the upgrade.
            with self.begin_write(progress, timeout_seconds=0):
                self.store.change_log.set_properties(pending_encoder=None)
            return
        if self._configured_encoder and self._configured_encoder != pending_encoder:
            # Only a sync switches to a third encoder. The upgrade stays scheduled until that has succeeded.
            return
        failure_marker = self.data_directory / UPGRADE_FAILURE_FILE_NAME
        if failure_marker.exists() and time.time() - failure_marker.stat().st_mtime < UPGRADE_RETRY_SECONDS:
            return
        # Loading may download the model, so it precedes the write lock.
        if not self._try_load_pending_encoder(pending_encoder, properties["encoder"]):
            failure_marker.touch()
            return
        with self.begin_write(progress, timeout_seconds=0):
            # Another process may have finished or cancelled the upgrade since the properties were read.
            if self.store.change_log.get_properties().get("pending_encoder") == pending_encoder:
                self._run_sync({}, pending_encoder, progress)

    def start_encoder_upgrade(self) -> None:
        """Run `upgrade_encoder` on a thread. Queries use the active encoder until it has finished."""
        if self._background_upgrade is None:
            self._background_upgrade = BackgroundUpgrade(self.upgrade_encoder)

    @contextmanager
    def begin_write(
        self, progress: ProgressCallback = ignore_progress, *, timeout_seconds: float | None = None
    ) -> Iterator[None]:
        """Hold the write lock, and apply the changes to the indexes when the block ends without an error.

        Raise BusyError if the lock is not acquired within `timeout_seconds`. None means no timeout.
        """
        report_waiting = partial(progress, "Waiting for another change to finish", 0, None)
        with (
            translate_disk_errors(self.data_directory),
            acquire_write_lock(self.store.engine, self.data_directory, timeout_seconds, report_waiting),
            closing(self._workers),
        ):
            yield
            self.indexes.replay_changes(progress, workers=self._workers)

    def _select_encoder(self) -> str:
        """Return the name of the encoder for a sync. If it is not the active one, verify that it loads."""
        properties = self.store.change_log.get_properties()
        active_encoder = properties.get("encoder")
        pending_encoder = properties.get("pending_encoder")
        if active_encoder and pending_encoder and not self._configured_encoder:
            is_loaded = self._try_load_pending_encoder(pending_encoder, active_encoder)
            return pending_encoder if is_loaded else active_encoder
        encoder_name = self._configured_encoder or active_encoder or DEFAULT_ENCODER
        if encoder_name != active_encoder:
            self.store.encoders.load_encoder(encoder_name)
        return encoder_name

    def _try_load_pending_encoder(self, pending_encoder: str, active_encoder: str) -> bool:
        """Try to load `pending_encoder`, and return whether that succeeded.

        A failure is only logged, so that an offline machine continues to work with `active_encoder`.
        """
        try:
            self.store.encoders.load_encoder(pending_encoder)
        except CasebookError as error:
            logger.warning("%s The encoder stays %s until then.", error, active_encoder)
            return False
        return True

    def _run_sync(
        self, readers: dict[str, SourceReader], encoder_name: str, progress: ProgressCallback
    ) -> list[SyncReport]:
        """Apply the events of `readers`, by source name, embed with `encoder_name`, and activate it."""
        # Imported here because they load the thread parser, which a read-only command does not need.
        from indexer.ingestion.embedding import EmbeddingQueue, activate_encoder
        from indexer.ingestion.projection import update_projection
        from indexer.ingestion.sync import SourceSync

        properties = self.store.change_log.get_properties()
        if "encoder" not in properties:
            self.store.change_log.set_properties(encoder=encoder_name)
        reports = []
        with closing(EmbeddingQueue(self.store, encoder_name)) as embedding:
            embedding.enqueue_unembedded_entries(progress)
            for source_name, read_events in readers.items():
                record = self.store.sources.get_source(source_name)
                source_sync = SourceSync(self.store, record, embedding, progress, self._workers)
                reports.append(source_sync.apply_events(read_events))
            if embedding.has_backlog:
                # Make the entries searchable by their terms while their vectors are being computed.
                self.indexes.replay_changes(progress, workers=self._workers)
            embedding.flush_vectors(progress)
        update_projection(self.store, encoder_name)

        is_new_encoder = encoder_name != properties.get("encoder", encoder_name)
        # A configured encoder cancels a pending upgrade, even if it is the active encoder.
        cancels_upgrade = bool(self._configured_encoder) and "pending_encoder" in properties
        if is_new_encoder or cancels_upgrade:
            # This is last, so that readers use the previous vectors until every entry has new ones.
            activate_encoder(self.store, encoder_name)
        elif any(report.changed or report.removed for report in reports):
            self.store.vectors.delete_unused(encoder_name)
        return reports

    def _refit_projection(self, encoder_name: str) -> None:
        """Replace the projection of `encoder_name`, if it has one, with one fitted to the current threads."""
        # Imported here because it loads the thread parser, which a read-only command does not need.
        from indexer.ingestion.projection import update_projection

        if not self.store.projections.get_thread_count(encoder_name):
            return
        # Otherwise `update_projection` keeps the projection unless the number of threads has halved.
        self.store.projections.delete_projection(encoder_name)
        try:
            update_projection(self.store, encoder_name)
        except CasebookError as error:
            # Queries work without a projection, so an encoder that fails to load must not fail the caller.
            logger.warning("The projection was not refitted, and the next sync retries: %s", error)

    def _prepare_reader(self, source: Source) -> SourceReader:
        """Return the reader of `source`, after cleaning its workspace and resetting any stale sync state."""
        # Imported here because they load the parsers and HTTP clients, which only a sync needs.
        from indexer.ingestion.sync import reset_stale_sync_state
        from indexer.settings import TrackerSettings, read_settings
        from indexer.sources import read_source

        record = self.store.sources.get_source(source.name)
        workspace = self._get_workspace_directory(record.id)
        # Only the writer uses a workspace, so these files were left by a writer that was killed.
        for unpacked_directory in list(workspace.glob("unpacked-*")):
            delete_tree(unpacked_directory)
        for lock_path in list(workspace.glob("*.git/**/*.lock")):
            lock_path.unlink(missing_ok=True)
        settings = read_settings(TrackerSettings, self.data_directory)
        read_events = partial(read_source, source, workspace=workspace, settings=settings)
        reset_stale_sync_state(self.store, record, read_events)
        return read_events

    def _unregister_empty_sources(self, new_sources: Sequence[Source], reports: Sequence[SyncReport]) -> None:
        """Delete those of `new_sources` that added no entry and either failed or are a single file.

        Set the error of such a file in `reports` if it is invalid, or if no source yielded an entry.
        """
        # Unlike a Path, `os.path` does not normalize the location, which may be a URL.
        file_source_names = {source.name for source in new_sources if os.path.isfile(source.location)}  # noqa: PTH113
        new_names = {source.name for source in new_sources}
        has_entries = any(report.added or report.changed or report.unchanged for report in reports)
        for report in reports:
            if report.source not in new_names or report.added:
                continue
            if report.error or report.source in file_source_names:
                self._delete_source(report.source)
                # An empty file among other sources is only reported as skipped, as it is in a directory.
                if not has_entries or any(skipped.is_error for skipped in report.skipped):
                    report.error = report.error or "the file gave no entry, so it was not added"

    def _delete_source(self, source_name: str) -> int:
        """Delete the source `source_name` with its workspace, and return the number of deleted entries."""
        source_id = self.store.sources.get_source(source_name).id
        delete_tree(self._get_workspace_directory(source_id))
        return self.store.sources.delete_source(source_id)

    def _get_workspace_directory(self, source_id: int) -> Path:
        return self.data_directory / WORKSPACES_DIRECTORY_NAME / str(source_id)
