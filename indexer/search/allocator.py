"""Tune glibc's malloc, which retains the memory that a replay frees, to keep a server's size constant."""

import ctypes
import sys

# The `mallopt` parameter number, from malloc.h.
_M_ARENA_MAX = -8
_MAX_ARENAS = 2


def limit_malloc_arenas() -> None:
    """Make all threads share a few malloc arenas.

    Each replay starts new threads, and each of them would otherwise retain megabytes in a separate arena.
    """
    _call_libc_function("mallopt", _M_ARENA_MAX, _MAX_ARENAS)


def release_free_memory() -> None:
    """Return the free memory in the heap to the operating system."""
    _call_libc_function("malloc_trim", 0)


def _call_libc_function(name: str, *arguments: int) -> None:
    """Call the C library's function `name` with `arguments`, if this is Linux and the function exists."""
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
