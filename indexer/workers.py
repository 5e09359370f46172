"""Spreads CPU-bound parsing over worker processes when there is enough of it to repay their start-up."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from importlib import import_module

from kb.errors import UnavailableError

# Starting a worker takes about as long as parsing this many threads.
MIN_ITEM_COUNT = 500
ITEMS_PER_TASK = 25
# The parent reads the source and writes the database alone, and cannot keep more workers busy.
MAX_WORKER_COUNT = 4
# This limits the memory that unconsumed results take.
MAX_PENDING_TASKS = 32
GC_THRESHOLD = 300_000
# A worker imports this while the parent is still reading.
PRELOADED_MODULE = "indexer.ingestion.preparation"


class WorkerPool:
    """Maps functions over items: in this process until `reserve_workers` has started others."""

    def __init__(self) -> None:
        self._executor: futures.ProcessPoolExecutor | None = None

    def reserve_workers(self, item_count: int) -> None:
        """Start the workers if there are several cores and `item_count` items are worth their start-up."""
        if self._executor or item_count < MIN_ITEM_COUNT:
            return
        worker_count = min(os.process_cpu_count() or 1, MAX_WORKER_COUNT)
        if worker_count == 1:
            return
        # Forking is not safe in a process that has threads.
        context = multiprocessing.get_context("spawn")
        self._executor = futures.ProcessPoolExecutor(worker_count, context, initializer=_initialize_worker)
        # The executor starts one process for each task that finds no idle worker.
        for _ in range(worker_count):
            self._executor.submit(os.getpid)

    def map_items[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yield `function` of each of `items`, in order. All three must be picklable."""
        if self._executor is None:
            yield from map(function, items)
            return
        try:
            yield from self._executor.map(
                function, items, chunksize=ITEMS_PER_TASK, buffersize=MAX_PENDING_TASKS
            )
        except futures.BrokenExecutor as error:
            raise UnavailableError(
                "A worker process was killed, perhaps for lack of memory. Run the command again to continue."
            ) from error

    def close(self) -> None:
        """Stop the workers. The pool can be used again afterwards."""
        if self._executor:
            # They hold no state, and an orderly exit takes each half a second.
            self._executor.kill_workers()
            self._executor = None


def _initialize_worker() -> None:
    # Ctrl-C reaches every process of the terminal, and the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Parsing creates many objects and hardly any cycles.
    gc.set_threshold(GC_THRESHOLD)
    import_module(PRELOADED_MODULE)


def _exit_with_parent() -> None:
    """End this worker when its parent is killed, since it would otherwise wait for tasks forever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
