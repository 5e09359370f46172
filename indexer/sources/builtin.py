"""Read the starter cases that are bundled with the package."""

from pathlib import Path

import kb
from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.sources.directory import list_directory
from indexer.sources.tree import read_tree
from kb.errors import CasebookError

_DIRECTORIES_BY_NAME = {"neuron": Path(kb.__file__).resolve().parent / "cases"}


def locate_builtin(raw_location: str) -> tuple[str, str]:
    """Return the source name and the normalized location for a `raw_location` of the form `builtin:NAME`."""
    name = raw_location.partition(":")[2].lower()
    if name not in _DIRECTORIES_BY_NAME:
        choices = ", ".join(f"builtin:{name}" for name in _DIRECTORIES_BY_NAME)
        raise CasebookError(f"{raw_location}: no such built-in source. Choose from {choices}.")
    return name, f"builtin:{name}"


def read_builtin(source: Source, sync_state: SyncState, workspace: Path) -> SourceEventStream:
    """Return the events for the bundled files of `source`, given `sync_state`. `workspace` is unused."""
    name, _ = locate_builtin(source.location)
    directory = _DIRECTORIES_BY_NAME[name]
    return read_tree(list_directory(directory), sync_state, directory.as_uri(), source.base_url)
