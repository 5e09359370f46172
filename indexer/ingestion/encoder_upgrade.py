"""Runs the change of encoder that a migration has scheduled, on a thread, while a server answers."""

import logging
import threading
from collections.abc import Callable

from indexer.models.progress import ProgressCallback
from kb.errors import BusyError, CasebookError

BUSY_RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


class _Cancelled(Exception):
    """The knowledge base was closed during the upgrade."""


class BackgroundUpgrade:
    """A thread that calls `upgrade` until no other writer is in its way."""

    def __init__(self, upgrade: Callable[[ProgressCallback], None]) -> None:
        self._upgrade = upgrade
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run_upgrade, name="encoder-upgrade", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop the upgrade. The vectors that it has stored are reused by the next one."""
        self._cancelled.set()
        self._thread.join()

    def _run_upgrade(self) -> None:
        while not self._cancelled.is_set():
            try:
                self._upgrade(self._raise_if_cancelled)
            except BusyError:
                self._cancelled.wait(BUSY_RETRY_SECONDS)
                continue
            except _Cancelled:
                pass
            except CasebookError as error:
                logger.warning("The encoder was not upgraded, and the next sync tries again: %s", error)
            return

    def _raise_if_cancelled(self, stage: str, done: int, total: int | None) -> None:
        if self._cancelled.is_set():
            raise _Cancelled
