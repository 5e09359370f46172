"""Configures the interpreter and its libraries for the process that `casebook` starts."""

import atexit
import gc
import io
import os
import sys

IS_WINDOWS = sys.platform == "win32"

_DEFAULT_GC_THRESHOLDS = gc.get_threshold()
# The number of allocations between collections. Imports and indexing allocate many objects but few cycles,
# and at the default threshold the collector takes a quarter of a short command's time.
_GC_ALLOCATION_THRESHOLD = 300_000
# How long a thread that has embedded a text waits for the GIL. The default of 5 ms leaves its core idle.
_SWITCH_INTERVAL_SECONDS = 0.001
_DEFAULT_ENVIRONMENT = {
    # The matrices are small, and the idle threads of NumPy's and FAISS's pools busy-wait.
    "OPENBLAS_NUM_THREADS": "1",
    # Plugin discovery reads the metadata of every installed package.
    "PYDANTIC_DISABLE_PLUGINS": "1",
}
_added_variable_names: set[str] = set()


def configure_runtime() -> None:
    """Tune garbage collection and thread switching, and set the unset variables of _DEFAULT_ENVIRONMENT."""
    for name, value in _DEFAULT_ENVIRONMENT.items():
        if name not in os.environ:
            os.environ[name] = value
            _added_variable_names.add(name)
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    atexit.register(_configure_final_collection)
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)


def configure_output_encoding() -> None:
    """Make stdout and stderr accept any text, whatever the locale or PYTHONIOENCODING specifies.

    A redirected stream becomes UTF-8, as in Python 3.15, so a quoted command is written exactly. A terminal
    keeps its encoding and shows a character outside it as a backslash escape.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def get_user_environment() -> dict[str, str]:
    """Return the environment for a user's command, without the variables that `configure_runtime` added."""
    return {name: value for name, value in os.environ.items() if name not in _added_variable_names}


def freeze_gc_heap() -> None:
    """Exclude all existing objects from garbage collection, and restore the default thresholds.

    A server needs the default thresholds, because one reference cycle can retain an entire log.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(*_DEFAULT_GC_THRESHOLDS)


def _configure_final_collection() -> None:
    """Freeze the heap to skip the collection at exit, because the operating system reclaims the memory."""
    if "torch" in sys.modules:
        # Its Triton bindings report each object that is not collected as a leak, including any that
        # `freeze_gc_heap` froze.
        gc.unfreeze()
    else:
        gc.freeze()
