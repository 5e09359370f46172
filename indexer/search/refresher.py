"""Keep a server's indexes current by polling the change log on a background thread."""

import logging
import threading
import time
from collections.abc import Callable

from filelock import Timeout

from indexer.models.progress import ProgressCallback
from indexer.search.allocator import release_free_memory
from kb.errors import CasebookError

MIN_POLL_INTERVAL_SECONDS = 0.5
MAX_POLL_INTERVAL_SECONDS = 3

logger = logging.getLogger(__name__)


class _ReplayCancelledError(Exception):
    """The knowledge base was closed during a replay."""


class IndexRefresher:
    """Refreshes the indexes on a daemon thread until it is closed."""

    def __init__(self, poll_change_log: Callable[[ProgressCallback], str]) -> None:
        """Start calling `poll_change_log` periodically.

        It must replay the new changes and return the commit id of the snapshot that was in use before.
        """
        self._poll_change_log = poll_change_log
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_poll_loop, name="index-refresher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Cancel any running replay and wait for the thread to exit."""
        self._stop_event.set()
        self._thread.join()

    def _run_poll_loop(self) -> None:
        """Poll until the stop event is set. An error that repeats is logged only once."""
        interval_seconds = MIN_POLL_INTERVAL_SECONDS
        last_error_message = ""
        last_commit_id = ""
        while not self._stop_event.wait(interval_seconds):
            start_time = time.monotonic()
            try:
                commit_id = self._poll_change_log(self._yield_or_cancel_replay)
                # The id changes one poll after a snapshot is replaced. By then the queries that used the old
                # snapshot have finished, so its memory is free.
                if commit_id != last_commit_id:
                    release_free_memory()
                last_commit_id = commit_id
                last_error_message = ""
            except Timeout, _ReplayCancelledError:
                pass
            except Exception as error:
                # The thread must survive any error, so that it resumes when the database or disk recovers.
                if str(error) != last_error_message:
                    is_unexpected = not isinstance(error, CasebookError)
                    logger.warning(
                        "Index refresh failed and will be retried: %s", error, exc_info=is_unexpected
                    )
                last_error_message = str(error)
            # Wait as long as the replay took, so that queries get CPU time while a long sync is replayed.
            elapsed_seconds = time.monotonic() - start_time
            interval_seconds = min(max(MIN_POLL_INTERVAL_SECONDS, elapsed_seconds), MAX_POLL_INTERVAL_SECONDS)

    def _yield_or_cancel_replay(self, stage: str, completed_count: int, total_count: int | None) -> None:
        """Release the GIL, or cancel the replay if the stop event is set. This is its progress callback."""
        if self._stop_event.is_set():
            raise _ReplayCancelledError
        # Otherwise a query waits 5 ms to reacquire the GIL after each of its many calls into native code.
        time.sleep(0)
