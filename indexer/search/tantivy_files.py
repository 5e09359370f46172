"""Read tantivy's private file format, to detect damage that tantivy does not check for.

No other module depends on that format: the layout of `meta.json`, the names of segment files and their
footers. It was checked against tantivy 0.27.0 (index format 7), and pyproject.toml bounds tantivy to
`>=0.27.0,<0.28`. Check this module again before raising that bound, because a different footer would make
every index appear corrupt.
"""

import json
import os
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_METADATA_FILE_NAME = "meta.json"
# What reading a missing or corrupt metadata file or segment file raises.
_READ_ERRORS = (OSError, ValueError, KeyError)

# A segment has one `<segment id>.<extension>` file for each of these.
_SEGMENT_EXTENSIONS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
# A segment with deleted documents also has `<segment id>.<opstamp>.del`.
_DELETION_EXTENSION = "del"

# A segment file consists of its content, a JSON footer with the content's CRC-32, and a trailer. The trailer
# is the footer's length as a little-endian uint32, followed by a 4-byte magic number.
_FOOTER_LENGTH_BYTES = 4
_TRAILER_BYTES = 8

_READ_CHUNK_BYTES = 1 << 20
_MAX_CACHED_CHECKSUMS = 1024

# A file's size in bytes and its modification time in nanoseconds.
_FileSignature = tuple[int, int]


class SegmentChangeDetector:
    """Compares the committed segment files in `terms_directory` with their state at construction.

    tantivy memory-maps these files. Reading a truncated one would crash the process, and reading an
    overwritten one would return wrong matches. Deleting one does not affect a reader that has it mapped.
    """

    def __init__(self, terms_directory: Path) -> None:
        self._has_changed = False
        self._signatures: dict[str, _FileSignature | None] = {}
        with suppress(*_READ_ERRORS):
            paths = map(str, _list_committed_files(terms_directory))
            self._signatures = {path: _get_file_signature(path) for path in paths}

    def has_modified_files(self) -> bool:
        """Return whether a segment file has been modified since construction.

        Once true, the result stays true: a rebuild deletes the file, but this process still has it mapped.
        """
        for path, expected_signature in self._signatures.items():
            signature = _get_file_signature(path)
            if signature is not None and signature != expected_signature:
                self._has_changed = True
                break
        return self._has_changed


def has_corrupt_segments(terms_directory: Path) -> bool:
    """Return whether a file of the last commit in `terms_directory` fails its checksum.

    tantivy writes checksums but never verifies them, so a corrupt file would cause a panic or missing
    matches during a query. A missing file is not corrupt: it prevents opening, but affects no open reader.
    """
    with suppress(*_READ_ERRORS):
        for path in _list_committed_files(terms_directory):
            status = path.stat()
            if not _has_valid_checksum(path, status.st_size, status.st_ctime_ns):
                return True
    return False


def list_uncommitted_files(terms_directory: Path) -> set[Path]:
    """Return the deletion files in `terms_directory` that are not part of its last commit.

    An interrupted commit leaves such files. Replaying the same changes generates the same file names, and
    tantivy refuses to overwrite a file.
    """
    deletion_files = set(terms_directory.glob(f"*.{_DELETION_EXTENSION}"))
    return deletion_files.difference(_list_committed_files(terms_directory))


def _list_committed_files(terms_directory: Path) -> list[Path]:
    """Return the paths of the segment files that the last commit in `terms_directory` refers to."""
    metadata = json.loads((terms_directory / _METADATA_FILE_NAME).read_bytes())
    paths: list[Path] = []
    for segment in metadata["segments"]:
        # A segment id has hyphens in the metadata, but not in file names.
        stem = segment["segment_id"].replace("-", "")
        paths.extend(terms_directory / f"{stem}.{extension}" for extension in _SEGMENT_EXTENSIONS)
        if deletions := segment["deletes"]:
            paths.append(terms_directory / f"{stem}.{deletions['opstamp']}.{_DELETION_EXTENSION}")
    return paths


@lru_cache(maxsize=_MAX_CACHED_CHECKSUMS)
def _has_valid_checksum(path: Path, size_bytes: int, change_time_ns: int) -> bool:
    """Return whether the content of the segment file at `path` has the CRC-32 that its footer states.

    Segment files are written once, so the result is cached until `size_bytes` or `change_time_ns` differs.
    """
    with path.open("rb") as file:
        file.seek(max(size_bytes - _TRAILER_BYTES, 0))
        footer_bytes = int.from_bytes(file.read(_FOOTER_LENGTH_BYTES), "little")
        remaining_bytes = size_bytes - _TRAILER_BYTES - footer_bytes
        checksum = 0
        file.seek(0)
        while remaining_bytes > 0 and (chunk := file.read(min(remaining_bytes, _READ_CHUNK_BYTES))):
            remaining_bytes -= len(chunk)
            checksum = zlib.crc32(chunk, checksum)
        return remaining_bytes == 0 and b'"crc":%d}' % checksum in file.read(footer_bytes)


def _get_file_signature(path: str) -> _FileSignature | None:
    """Return the size and modification time of the file at `path`, or None if it is inaccessible."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
