"""List the files to index in a directory, applying .gitignore rules and size limits."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from indexer.formats.decoding import decode_text
from indexer.models.source_events import SkippedItem
from kb.errors import CasebookError

MAX_FILES = 200_000
MAX_DEPTH = 50
_MAX_GITIGNORE_BYTES = 1_000_000
_MAX_SUMMARY_NAMES = 3
# Third-party packages and generated files are excluded even if no .gitignore lists them.
_EXCLUDED_DIRECTORIES = frozenset({"node_modules", "site-packages", "__pycache__", "__MACOSX"})

# The directory and the patterns of each .gitignore file, outermost first.
IgnoreRules = tuple[tuple[Path, GitIgnoreSpec], ...]


@dataclass(frozen=True, slots=True)
class FileTree:
    """Map the relative name of each regular file in a source to its path.

    If an item of `skipped` has `is_error` set, `files` may be incomplete.
    """

    files: dict[str, Path]
    skipped: list[SkippedItem] = field(default_factory=list)

    def strip_top_directory(self) -> tuple[str, FileTree]:
        """Return the top-level directory that contains every file, and the tree relative to it.

        Return "" and this tree if there is no such directory.
        """
        top_directories = {name.partition("/")[0] if "/" in name else "" for name in self.files}
        if len(top_directories) != 1 or "" in top_directories:
            return "", self
        top_directory = top_directories.pop()
        files = {name.removeprefix(f"{top_directory}/"): path for name, path in self.files.items()}
        return top_directory, replace(self, files=files)


def list_directory(root: Path, ignore_rules: IgnoreRules = ()) -> FileTree:
    """Return the regular files under the resolved directory `root` that are neither hidden nor ignored.

    `ignore_rules` come from the ancestors of `root`. Symbolic links are not followed.
    """
    tree = FileTree({})
    ignored_names: list[str] = []
    pending = [(root, ignore_rules)]
    while pending:
        directory, ignore_rules = pending.pop()
        relative_directory = directory.relative_to(root)
        try:
            directory_entries = sorted(os.scandir(directory), key=lambda item: item.name)
            ignore_rules += _load_gitignore(directory)
        except OSError as error:
            if directory == root:
                raise CasebookError(f"{root}: {error.strerror}. Make the folder readable.") from None
            name = _escape_path(relative_directory)
            tree.skipped.append(SkippedItem(name, f"cannot be listed: {error.strerror}"))
            continue
        for item in directory_entries:
            if item.name.startswith(".") or item.name in _EXCLUDED_DIRECTORIES:
                continue
            path = Path(item.path)
            name = _escape_path(relative_directory / item.name)
            is_directory = item.is_dir(follow_symlinks=False)
            if _is_ignored(path, is_directory, ignore_rules):
                ignored_names.append(name)
            elif is_directory and len(relative_directory.parts) >= MAX_DEPTH:
                tree.skipped.append(SkippedItem(name, f"more than {MAX_DEPTH} folders deep", is_error=False))
            elif is_directory:
                pending.append((path, ignore_rules))
            elif item.is_file(follow_symlinks=False):
                tree.files[name] = path
            else:
                tree.skipped.append(SkippedItem(name, _get_skip_reason(item, root), is_error=False))
        if len(tree.files) > MAX_FILES:
            raise CasebookError(f"{root}: more than {MAX_FILES:,} files. Add the subfolders that you need.")
    if ignored_names:
        tree.skipped.append(summarize_skipped_files(ignored_names, "ignored by .gitignore"))
    return tree


def load_ancestor_ignore_rules(root: Path) -> IgnoreRules:
    """Return the rules of the .gitignore files above `root` in its git repository.

    Return no rules if they ignore `root` or one of its ancestors, because the user requested `root`.
    """
    ignore_rules: IgnoreRules = ()
    ancestors = [root, *root.parents]
    repository_index = next(
        (index for index, directory in enumerate(ancestors) if os.path.lexists(directory / ".git")), 0
    )
    for index in range(repository_index, 0, -1):
        try:
            ignore_rules += _load_gitignore(ancestors[index])
        except OSError as error:
            raise CasebookError(f"{error.filename}: {error.strerror}. Make it readable.") from None
        if _is_ignored(ancestors[index - 1], is_directory=True, ignore_rules=ignore_rules):
            return ()
    return ignore_rules


def summarize_skipped_files(names: list[str], reason: str) -> SkippedItem:
    """Return one SkippedItem, not marked as an error, for all the file `names` skipped for `reason`."""
    location = ", ".join(sorted(names)[:_MAX_SUMMARY_NAMES])
    if len(names) > _MAX_SUMMARY_NAMES:
        location += f" and {len(names) - _MAX_SUMMARY_NAMES:,} more"
    return SkippedItem(location, reason, is_error=False)


def _load_gitignore(directory: Path) -> IgnoreRules:
    path = directory / ".gitignore"
    if path.is_symlink() or not path.is_file():
        return ()
    with path.open("rb") as file:
        lines = decode_text(file.read(_MAX_GITIGNORE_BYTES)).splitlines()
    # git skips a malformed line, whereas pathspec rejects the entire file.
    return ((directory, GitIgnoreSpec.from_lines(filter(_is_valid_ignore_pattern, lines))),)


def _is_valid_ignore_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, is_directory: bool, ignore_rules: IgnoreRules) -> bool:
    """Return whether the innermost of `ignore_rules` that matches `path` ignores it."""
    suffix = "/" if is_directory else ""
    for directory, spec in reversed(ignore_rules):
        is_ignored = spec.check_file(path.relative_to(directory).as_posix() + suffix).include
        if is_ignored is not None:
            return is_ignored
    return False


def _get_skip_reason(item: os.DirEntry[str], root: Path) -> str:
    """Return the reason for skipping `item`, a symbolic link or special file under `root`."""
    if not item.is_symlink():
        return "not a regular file"
    if Path(os.path.realpath(item.path)).is_relative_to(root):
        return "a link; its target is read under its own name"
    return "a link that leads out of the source"


def _escape_path(path: Path) -> str:
    """Return `path` with bytes that are not valid UTF-8 escaped, so that it can be stored."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")
