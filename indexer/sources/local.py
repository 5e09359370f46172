"""Read a directory, a file or an archive on the local file system."""

from pathlib import Path

from indexer.formats import detect_format
from indexer.formats.exports import group_export_files
from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.sources.archive import extract_archive, get_archive_stem, read_archive_members
from indexer.sources.directory import FileTree, list_directory, load_ancestor_ignore_rules
from indexer.sources.tree import read_tree
from kb.errors import CasebookError


def locate_path(raw_location: str) -> tuple[str, str]:
    """Return the default source name and the absolute path for the local path `raw_location`."""
    path = Path(raw_location).expanduser().absolute()
    # Symbolic links stay unresolved, so that a source such as `manual/current` follows a retargeted link.
    if ".." in path.parts:
        path = path.resolve()
    if _is_directory(path):
        return path.name or "root", str(path)
    if stem := get_archive_stem(path.name):
        return stem, str(path)
    if not detect_format(path.name) and not group_export_files([path.name]):
        raise CasebookError(
            f"{path}: not a kind of file that Casebook reads. Give Markdown, reStructuredText, HTML, a "
            "notebook, text, PDF, a JSON or CSV export, or a zip or tar archive, with its usual extension."
        )
    return path.name, str(path)


def read_path(source: Source, sync_state: SyncState, workspace: Path) -> SourceEventStream:
    """Yield the events for the files of `source` given `sync_state`. Extract archives in `workspace`."""
    path = Path(source.location)
    if _is_directory(path):
        directory = path.resolve()
        tree = list_directory(directory, load_ancestor_ignore_rules(directory))
        yield from read_tree(tree, sync_state, path.as_uri(), source.base_url)
    elif get_archive_stem(path.name):
        with extract_archive(read_archive_members(path), str(path), workspace) as archive_tree:
            # A directory that contains the entire archive is not part of the published URLs.
            top_directory, tree = archive_tree.strip_top_directory()
            yield from read_tree(tree, sync_state, (path / top_directory).as_uri(), source.base_url)
    else:
        yield from read_tree(FileTree({path.name: path}), sync_state, path.parent.as_uri(), source.base_url)


def _is_directory(path: Path) -> bool:
    """Return True if `path` is a directory and False if it is a regular file, or raise CasebookError."""
    try:
        if path.is_dir():
            return True
        if path.is_file():
            return False
        path.stat()
    except OSError as error:
        raise CasebookError(
            f"{path}: {error.strerror}. A source is a folder, a file, an archive, a git URL, "
            "github:owner/repo, jira:https://host or builtin:neuron."
        ) from None
    raise CasebookError(f"{path}: not a regular file. Save its content to a file, and add that.")
