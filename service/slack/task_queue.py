"""Run the work for a Slack request in the background, after the request has been acknowledged."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

MAX_PENDING_TASKS = 500
WORKER_COUNT = 8
URGENT_WORKER_COUNT = 4
# Tasks hold the GIL, so during a burst of requests they would delay the acknowledgements, which have a
# deadline. Tasks are therefore debounced: they start once no request has arrived for an interval. The
# interval grows with the number of pending tasks, because on a busy machine a larger burst has longer gaps.
DEBOUNCE_SECONDS_PER_TASK = 0.01
MAX_DEBOUNCE_SECONDS = 0.25
MAX_START_DELAY_SECONDS = 1.0


class TaskQueue:
    """Run a bounded number of pending tasks on thread pools."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(WORKER_COUNT, "slack")
        # Slack requires a modal to open within three seconds, so that task must not queue behind queries.
        self._urgent_executor = ThreadPoolExecutor(URGENT_WORKER_COUNT, "slack-urgent")
        self._lock = threading.Lock()
        self._pending_count = 0
        self._debounce_end_time = 0.0

    def submit_task(self, task: Callable[[], None], *, is_urgent: bool = False) -> bool:
        """Schedule `task` and return True, or return False if MAX_PENDING_TASKS are already pending.

        If `is_urgent`, the task runs on a separate thread pool and is not debounced.
        """
        now = time.monotonic()
        with self._lock:
            if self._pending_count >= MAX_PENDING_TASKS:
                return False
            self._pending_count += 1
            debounce_seconds = min(DEBOUNCE_SECONDS_PER_TASK * self._pending_count, MAX_DEBOUNCE_SECONDS)
            self._debounce_end_time = now + debounce_seconds
        if is_urgent:
            self._urgent_executor.submit(self._run_task, task, now)
        else:
            self._executor.submit(self._run_task, task, now + MAX_START_DELAY_SECONDS)
        return True

    def close(self) -> None:
        """Wait for all pending tasks to finish, then stop the worker threads."""
        self._urgent_executor.shutdown()
        self._executor.shutdown()

    def _run_task(self, task: Callable[[], None], start_deadline: float) -> None:
        """Run `task` when the debounce interval ends or at `start_deadline`, whichever is earlier."""
        try:
            while (delay_seconds := min(self._debounce_end_time, start_deadline) - time.monotonic()) > 0:
                time.sleep(delay_seconds)
            task()
        finally:
            with self._lock:
                self._pending_count -= 1
