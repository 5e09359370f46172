"""Extract a zip or tar archive within size limits. Only regular files with safe paths are written."""

import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import IO, cast

from indexer.models.source_events import SkippedItem
from indexer.sources.directory import MAX_DEPTH, MAX_FILES, FileTree, list_directory
from kb.errors import CasebookError

MAX_EXPANDED_BYTES = 2_000_000_000
_MAX_REPORTED_NAME_CHARS = 200
_ARCHIVE_SUFFIX_PATTERN = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
# zipfile raises RuntimeError for an encrypted member and for an unknown compression method.
_EXTRACTION_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


@dataclass(frozen=True, slots=True)
class ArchiveMember:
    """Describe one member of an archive.

    zipfile and tarfile never read more than the declared `size`, so limits can be checked before extraction.
    """

    name: str
    size: int
    is_directory: bool
    # None for a link or a device.
    open: Callable[[], IO[bytes]] | None


def get_archive_stem(file_name: str) -> str | None:
    """Return `file_name` without its archive suffix (`docs` for `docs.tar.gz`), or None if it has none."""
    suffix = _ARCHIVE_SUFFIX_PATTERN.search(file_name)
    if not suffix:
        return None
    return file_name[: suffix.start()] or file_name


def read_archive_members(path: Path) -> Iterator[ArchiveMember]:
    """Yield the members of the zip or tar archive at `path`."""
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            yield from read_tar_members(file)
        return
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            unix_mode = info.external_attr >> 16
            opener = None if stat.S_ISLNK(unix_mode) else partial(archive.open, info)
            yield ArchiveMember(info.filename, info.file_size, info.is_dir(), opener)


def read_tar_members(stream: IO[bytes]) -> Iterator[ArchiveMember]:
    """Yield the members of the tar archive in `stream`, which need not be seekable."""
    with tarfile.open(fileobj=stream, mode="r|*", tarinfo=_StrictTarInfo) as archive:
        for info in archive:
            opener = cast("Callable[[], IO[bytes]]", partial(archive.extractfile, info))
            yield ArchiveMember(info.name, info.size, info.isdir(), opener if info.isfile() else None)


class _StrictTarInfo(tarfile.TarInfo):
    """Raise ReadError for a corrupt or missing header.

    tarfile treats such a header as the end of the archive, so the sync would delete the entries of all
    later members.
    """

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> _StrictTarInfo:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


@contextmanager
def extract_archive(members: Iterator[ArchiveMember], location: str, workspace: Path) -> Iterator[FileTree]:
    """Extract `members` to a temporary directory in `workspace`, and yield its files.

    The directory is deleted when the context exits. `location` identifies the archive in error messages.
    """
    workspace.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=workspace, prefix="unpacked-") as temporary_directory:
        root = Path(temporary_directory).resolve()
        try:
            skipped = list(_extract_members(members, location, root))
        except _EXTRACTION_ERRORS as error:
            raise CasebookError(
                f"{location}: cannot be unpacked ({error}). Fetch it again, or unpack it and add the folder."
            ) from None
        tree = list_directory(root)
        yield FileTree(tree.files, skipped + tree.skipped)


def _extract_members(members: Iterator[ArchiveMember], location: str, root: Path) -> Iterator[SkippedItem]:
    """Write the safe `members` under `root`, and yield a SkippedItem for each unsafe one."""
    expanded_bytes = 0
    for member_count, member in enumerate(members, 1):
        expanded_bytes += member.size
        if member_count > MAX_FILES or expanded_bytes > MAX_EXPANDED_BYTES:
            raise CasebookError(
                f"{location}: holds more than {MAX_FILES:,} files or {MAX_EXPANDED_BYTES / 1e9:g} GB. "
                "Unpack it and add the folders that you need."
            )
        if member.is_directory:
            continue
        # Some Windows programs use backslashes as path separators.
        path = PurePosixPath(member.name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:", member.name):
            yield SkippedItem(ascii(member.name), "its name leads out of the archive", is_error=False)
        elif len(path.parts) > MAX_DEPTH + 1:
            truncated_name = ascii(member.name[:_MAX_REPORTED_NAME_CHARS])
            yield SkippedItem(truncated_name, f"more than {MAX_DEPTH} folders deep", is_error=False)
        elif member.open is None:
            yield SkippedItem(ascii(member.name)[1:-1], "a link or a device", is_error=False)
        else:
            output_path = root / path
            output_path.parent.mkdir(parents=True, exist_ok=True)
            with member.open() as input_file, output_path.open("wb") as output_file:
                copyfileobj(input_file, output_file)
