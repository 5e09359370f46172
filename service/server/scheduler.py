"""Runs a server's periodic jobs: syncing the sources and deleting expired pastes."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from pydantic import Field

from indexer.settings import Settings, read_settings
from indexer.sources.pushed import is_pushed
from indexer.store.sources import SourceRecord
from service.application import Application

MAINTENANCE_INTERVAL_SECONDS = 60.0
_MAX_LOGGED_STDERR_CHARS = 2000
# How often a running sync checks whether the server is stopping.
_STOP_POLL_SECONDS = 0.2
_CASEBOOK_COMMAND = (sys.executable, "-P", "-c", "from service.cli.main import main; main()")

log = logging.getLogger(__name__)


class MaintenanceSettings(Settings):
    """The interval between two syncs of a source."""

    # With 0, the server never syncs.
    sync_minutes: float = Field(15, ge=0, allow_inf_nan=False)


class MaintenanceScheduler:
    """Syncs the sources of `application` and deletes its expired pastes, in background threads."""

    def __init__(self, application: Application) -> None:
        self._application = application
        self._source_store = application.pipeline.knowledge_base.store.sources
        settings = read_settings(MaintenanceSettings, application.data_directory)
        self._sync_interval_seconds = settings.sync_minutes * 60
        self._attempt_times_by_source_id: dict[int, float] = {}
        self._stop_event = threading.Event()

    @contextmanager
    def run_in_background(self) -> Iterator[None]:
        """Run the jobs until the context exits. That terminates a running sync; the next one resumes it."""
        # Each job has its own thread, so that a long sync does not delay the deletion of expired pastes.
        threads = [self._start_job(self._application.delete_expired_pastes, MAINTENANCE_INTERVAL_SECONDS)]
        if self._sync_interval_seconds:
            check_interval_seconds = min(self._sync_interval_seconds, MAINTENANCE_INTERVAL_SECONDS)
            threads.append(self._start_job(self._sync_due_sources, check_interval_seconds))
        try:
            yield
        finally:
            self._stop_event.set()
            for thread in threads:
                thread.join()

    def _start_job(self, job: Callable[[], None], interval_seconds: float) -> threading.Thread:
        """Start and return a thread that runs `job` every `interval_seconds`."""
        thread = threading.Thread(target=self._repeat_job, args=(job, interval_seconds), daemon=True)
        thread.start()
        return thread

    def _repeat_job(self, job: Callable[[], None], interval_seconds: float) -> None:
        while not self._stop_event.wait(interval_seconds):
            try:
                job()
            except Exception:
                log.exception("A maintenance job failed, and will be retried.")

    def _sync_due_sources(self) -> None:
        for record in self._source_store.list_sources():
            if self._is_sync_due(record) and not self._stop_event.is_set():
                self._attempt_times_by_source_id[record.id] = time.time()
                self._sync_source(record.source.name)

    def _is_sync_due(self, record: SourceRecord) -> bool:
        """Return whether the sync interval has elapsed for `record`, unless it is a pushed source.

        The interval starts at this server's last attempt, or at the last sync by any user or replica.
        """
        synced_at = datetime.fromisoformat(record.synced_at).timestamp() if record.synced_at else 0
        attempted_at = self._attempt_times_by_source_id.get(record.id, 0)
        elapsed_seconds = time.time() - max(synced_at, attempted_at)
        return elapsed_seconds >= self._sync_interval_seconds and not is_pushed(record.source)

    def _sync_source(self, name: str) -> None:
        """Sync the source `name` and log the result.

        It runs in a subprocess, which cannot hold the server's GIL, crash it or increase its memory use.
        """
        with subprocess.Popen(
            [*_CASEBOOK_COMMAND, "--data", str(self._application.data_directory), "sync", "--", name],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            while not self._stop_event.is_set():
                with suppress(subprocess.TimeoutExpired):
                    stdout, stderr = process.communicate(timeout=_STOP_POLL_SECONDS)
                    if process.returncode:
                        stderr_tail = stderr[-_MAX_LOGGED_STDERR_CHARS:].strip()
                        log.warning("The sync of %s failed: %s", name, stderr_tail)
                    else:
                        summary_line, _, _ = stdout.partition("\n")
                        log.info("Synced %s", summary_line)
                    return
            process.terminate()
