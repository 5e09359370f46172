"""Convert the files of a directory, an archive or a commit into a source event stream."""

import gzip
import hashlib
import posixpath
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from indexer.formats import detect_format, strip_gzip_suffix
from indexer.formats.decoding import decode_text
from indexer.formats.document import Document
from indexer.formats.exports import group_export_files, parse_exports
from indexer.models.source_events import (
    ListingComplete,
    SkippedItem,
    SourceEventStream,
    SourceFile,
    SyncState,
)
from indexer.sources.archive import get_archive_stem
from indexer.sources.directory import FileTree, summarize_skipped_files
from indexer.sources.site import Site
from kb.entries import Entry
from kb.errors import CasebookError

MAX_EXPORT_BYTES = 500_000_000
MAX_INCLUDED_BYTES = 5_000_000
_MAX_ERROR_MESSAGE_CHARS = 200

# Parsing is deferred, so that a file with an unchanged fingerprint is never parsed.
_DeferredParser = Callable[[], Iterable[Entry | SkippedItem]]


def read_tree(
    tree: FileTree, sync_state: SyncState, root_url: str, base_url: str | None
) -> SourceEventStream:
    """Yield the events for the files of `tree`, parsing only those that changed since `sync_state`.

    `root_url` is the location of the files, and `base_url` is where they are published.
    """
    site = Site.from_file_names(tree.files, root_url, base_url)
    names_by_export = group_export_files(tree.files)
    export_names = {name for names in names_by_export.values() for name in names}
    document_names = sorted(name for name in tree.files if detect_format(name))
    skipped_names = tree.files.keys() - document_names - export_names
    archive_names = set(filter(get_archive_stem, skipped_names))
    unsupported_names = skipped_names - archive_names

    # These events precede the first SourceFile event, so that they are not attributed to a file.
    yield from tree.skipped
    if archive_names:
        yield summarize_skipped_files(
            list(archive_names), "an archive inside a source is not opened; add it on its own"
        )
    if unsupported_names:
        yield summarize_skipped_files(list(unsupported_names), "not a kind of file that Casebook reads")
    for name in document_names:
        yield from _read_source_file(name, partial(_prepare_document, name, tree, site), sync_state)
    for export_name, names in names_by_export.items():
        files = {name: tree.files[name] for name in names}
        yield from _read_source_file(export_name, partial(_prepare_export, files, site), sync_state)
    if not any(skipped.is_error for skipped in tree.skipped):
        yield ListingComplete()


def _read_source_file(
    name: str, prepare_file: Callable[[], tuple[str, _DeferredParser]], sync_state: SyncState
) -> SourceEventStream:
    """Yield the SourceFile event for `name`, then its entries unless `sync_state` has the same fingerprint.

    `prepare_file` returns the file's fingerprint and parser. An error becomes a SkippedItem.
    """
    try:
        fingerprint, parse_file = prepare_file()
    except CasebookError as error:
        yield SourceFile(name, "unreadable")
        yield _build_skipped_item(name, str(error))
        return
    yield SourceFile(name, fingerprint)
    if sync_state.file_fingerprints.get(name) == fingerprint:
        return
    try:
        yield from parse_file()
    except CasebookError as error:
        yield _build_skipped_item(name, str(error))
    except RecursionError:
        yield SkippedItem(name, "nested too deeply")
    # Parsers raise undocumented exceptions on corrupt files, and one such file must not abort the sync.
    except Exception as error:
        message = str(error)[:_MAX_ERROR_MESSAGE_CHARS]
        yield SkippedItem(name, f"cannot be read ({type(error).__name__}: {message})")


def _build_skipped_item(name: str, message: str) -> SkippedItem:
    """Return the SkippedItem for the error `message` in the file `name`.

    If `message` starts with a location in that file, as in `a.md:4: reason`, that location is used.
    """
    location, _, reason = message.partition(": ")
    if reason and location.startswith(name):
        return SkippedItem(location, reason)
    return SkippedItem(name, message)


def _prepare_document(name: str, tree: FileTree, site: Site) -> tuple[str, _DeferredParser]:
    """Return the fingerprint and the parser of the document `name` in `tree`, with its URL on `site`."""
    file_format = detect_format(name)
    assert file_format
    data = _read_bytes(tree.files[name], file_format.max_bytes)
    included_texts = _load_included_files(name, data, tree) if file_format.supports_includes else {}
    url, anchor_style = site.resolve_page(strip_gzip_suffix(name))
    document = Document(name, data, url, anchor_style, included_texts, site.repository_url)
    metadata = repr((url, anchor_style, included_texts, site.repository_url)).encode()
    return _compute_fingerprint([data, metadata]), partial(file_format.parse_document, document)


def _load_included_files(name: str, data: bytes, tree: FileTree) -> dict[str, str]:
    """Return the text of each file that the page `name`, with content `data`, includes transitively.

    Include targets are resolved only in `tree`, so a page cannot read a file outside the source.
    """
    if b"include::" not in data.replace(b"\0", b""):
        return {}
    # Imported here because docutils is slow to import, and only pages with an include directive need it.
    from indexer.formats.rst_directives import find_included_file_names

    texts_by_target: dict[str, str] = {}
    pending_texts = [decode_text(data)]
    remaining_bytes = MAX_INCLUDED_BYTES
    while pending_texts:
        for target in find_included_file_names(pending_texts.pop()):
            if target not in texts_by_target and (path := _resolve_include_target(target, name, tree)):
                content = _read_bytes(path, remaining_bytes)
                remaining_bytes -= len(content)
                texts_by_target[target] = decode_text(content)
                pending_texts.append(texts_by_target[target])
    return texts_by_target


def _resolve_include_target(target: str, page_name: str, tree: FileTree) -> Path | None:
    """Return the path in `tree` of the file that `page_name` includes as `target`, or None.

    Sphinx resolves an absolute `target` against the manual's root, so each ancestor directory is tried.
    """
    directory = posixpath.dirname(page_name)
    while True:
        path = tree.files.get(posixpath.normpath(posixpath.join(directory, target.lstrip("/"))))
        if path or not directory or not target.startswith("/"):
            return path
        directory = posixpath.dirname(directory)


def _prepare_export(files: dict[str, Path], site: Site) -> tuple[str, _DeferredParser]:
    """Return the fingerprint and the parser of the export that consists of `files`, with URLs on `site`."""
    text_loaders = {name: partial(_read_export_text, path) for name, path in files.items()}
    fingerprint = _compute_fingerprint(_read_export_chunks(files, site))
    return fingerprint, partial(parse_exports, text_loaders, site.base_url, site.build_file_url)


def _read_export_chunks(files: dict[str, Path], site: Site) -> Iterator[bytes]:
    """Yield the input of an export's fingerprint: the URLs of `site`, and the names and bytes of `files`."""
    yield repr((site.root_url, site.base_url, sorted(files))).encode()
    for name in sorted(files):
        try:
            yield _read_bytes(files[name], MAX_EXPORT_BYTES, decompress=False)
        except CasebookError as error:
            # The parser gets the same error, reports the file and continues with the export's other files.
            yield str(error).encode()


def _read_export_text(path: Path) -> str:
    return decode_text(_read_bytes(path, MAX_EXPORT_BYTES))


def _read_bytes(path: Path, max_bytes: int, *, decompress: bool = True) -> bytes:
    """Return the content of `path`, or raise CasebookError if it is unreadable or exceeds `max_bytes`.

    If `decompress` is true, a `.gz` file is decompressed, and the limit also applies to the result.
    """
    is_gzip = decompress and path.suffix.lower() == ".gz"
    try:
        if path.stat().st_size <= max_bytes:
            with gzip.open(path) if is_gzip else path.open("rb") as file:
                data = file.read(max_bytes + 1)
            if len(data) <= max_bytes:
                return data
    except (OSError, EOFError, zlib.error) as error:
        raise CasebookError(f"cannot be read ({getattr(error, 'strerror', None) or error})") from None
    raise CasebookError(f"over the limit of {max_bytes / 1e6:.0f} MB for this kind of file; split it")


def _compute_fingerprint(chunks: Iterable[bytes]) -> str:
    """Return the SHA-256 digest of `chunks`, each prefixed with its length."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(len(chunk).to_bytes(8))
        digest.update(chunk)
    return digest.hexdigest()
