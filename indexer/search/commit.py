"""Write and open index commits. A commit is the state of all derived indexes at one change log sequence."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from indexer.search.frequencies import DocumentFrequencies
from indexer.search.metadata_table import MetadataTable
from indexer.search.tantivy_files import has_corrupt_segments, list_uncommitted_files
from indexer.search.term_index import TermSearcher, TermWriter
from indexer.search.vector_index import VectorIndex

# The subdirectory of an index directory that contains the tantivy index.
TERMS_DIRECTORY_NAME = "terms"
_ARRAYS_SUFFIX = ".npz"
# What reading a missing or corrupt index raises. tantivy reports every error as a ValueError.
_INDEX_READ_ERRORS = (OSError, ValueError, KeyError, EOFError, BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class IndexCommit:
    """The in-memory indexes of a commit. They are saved in one NumPy archive, whose name is the commit id."""

    # The sequence number of the last change that was replayed.
    sequence: int = 0
    # The name of the encoder that produced `vectors`.
    encoder: str = ""
    metadata: MetadataTable = field(default_factory=MetadataTable)
    frequencies: DocumentFrequencies = field(default_factory=DocumentFrequencies)
    vectors: VectorIndex = field(default_factory=VectorIndex)

    def write_commit(self, index_directory: Path, writer: TermWriter) -> None:
        """Save the arrays in `index_directory`, and then commit `writer` with the name of their file.

        The second step publishes both atomically, so a crash before it leaves the previous commit intact.
        """
        commit_id = uuid4().hex + _ARRAYS_SUFFIX
        with (index_directory / commit_id).open("wb") as file:
            # Renaming one of these keys requires a new INDEX_VERSION.
            np.savez(
                file,
                sequence=self.sequence,
                encoder=self.encoder,
                cards=self.metadata.records,
                links=self.metadata.links,
                terms=self.frequencies.terms,
                counts=self.frequencies.counts,
                vectors=self.vectors.to_bytes(),
                owners=self.vectors.revision_ids,
                projection=self.vectors.projection,
            )
            file.flush()
            os.fsync(file.fileno())
        writer.commit_changes(commit_id)
        _delete_other_archives(index_directory, commit_id)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load the archive at `path`. Its ZIP checksums detect corruption."""
        with path.open("rb") as file, np.load(file) as arrays:
            # Version 0.1.0 wrote no projection. Its files stay usable, so a server answers while it upgrades.
            projection = arrays.get("projection", VectorIndex().projection)
            return cls(
                int(arrays["sequence"]),
                str(arrays["encoder"]),
                MetadataTable(arrays["cards"], arrays["links"]),
                DocumentFrequencies(arrays["terms"], arrays["counts"]),
                VectorIndex.from_bytes(arrays["vectors"], arrays["owners"], projection),
            )


class OpenedCommit(NamedTuple):
    """A commit that has been read from disk, with a searcher of its term index."""

    searcher: TermSearcher
    commit_id: str
    commit: IndexCommit


def open_last_commit(index_directory: Path, loaded_commit_id: str = "") -> OpenedCommit | None:
    """Return the last commit in `index_directory`, or None if it is missing, corrupt or already loaded.

    `loaded_commit_id` is the id of the commit that the caller already has, if any.
    """
    terms_directory = index_directory / TERMS_DIRECTORY_NAME
    if has_corrupt_segments(terms_directory):
        return None
    try:
        searcher = TermSearcher(terms_directory)
        commit_id = searcher.get_commit_id()
        if commit_id == loaded_commit_id:
            return None
        return OpenedCommit(searcher, commit_id, IndexCommit.from_file(index_directory / commit_id))
    except _INDEX_READ_ERRORS:
        return None


def delete_uncommitted_files(index_directory: Path, commit_id: str) -> None:
    """Delete the files that an interrupted commit left in `index_directory` after the commit `commit_id`."""
    _delete_other_archives(index_directory, commit_id)
    for path in list_uncommitted_files(index_directory / TERMS_DIRECTORY_NAME):
        _delete_unless_open(path)


def _delete_other_archives(index_directory: Path, commit_id: str) -> None:
    """Delete every NumPy archive in `index_directory` except that of `commit_id`."""
    for path in index_directory.glob(f"*{_ARRAYS_SUFFIX}"):
        if path.name != commit_id:
            _delete_unless_open(path)


def _delete_unless_open(path: Path) -> None:
    """Delete `path`. On Windows that fails while another process reads it, and a later commit retries."""
    with suppress(PermissionError):
        path.unlink()
