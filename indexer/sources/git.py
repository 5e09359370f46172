"""Read the latest commit of a git repository.

There is no checkout: the commit is read as a tar stream, so no hook, filter or submodule runs, and the
archive limits apply.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.sources.archive import ArchiveMember, extract_archive, read_tar_members
from indexer.sources.tree import read_tree
from kb.errors import CasebookError

_ALLOWED_SCHEMES = ("https", "http", "ssh", "git", "file")
_TIMEOUT_SECONDS = 600
# The URL path of the default branch's files, by substring of the host name. Other hosts use GitHub's path.
_BLOB_PATHS_BY_HOST = {"gitlab": "-/blob/HEAD", "bitbucket": "src/HEAD"}
# Overrides the repository's .gitattributes, which could omit files from the archive or rewrite them.
_ATTRIBUTE_OVERRIDES = "* -export-ignore -export-subst -filter -ident -text -working-tree-encoding\n"
# When Casebook runs inside a git hook, these environment variables refer to another repository.
_EXCLUDED_VARIABLES = ("GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def locate_git(raw_location: str) -> tuple[str, str]:
    """Return the repository name and the normalized location for the git URL `raw_location`."""
    location = raw_location.removeprefix("git+").rstrip("/")
    parts = urlsplit(_normalize_remote_url(location))
    name = parts.path.removesuffix(".git").rstrip("/").rpartition("/")[2]
    if parts.scheme not in _ALLOWED_SCHEMES or not name or parts.fragment or parts.netloc.startswith("-"):
        raise CasebookError(
            f"{raw_location}: not a git URL. Write https://host/owner/repo or git@host:owner/repo."
        )
    if parts.hostname == "github.com" and parts.path.count("/") > 2:
        repository = "/".join(parts.path.split("/")[1:3])
        raise CasebookError(
            f"{raw_location}: a page, not a repository. Add https://github.com/{repository} for its docs, "
            f"or github:{repository} for its issues."
        )
    return name, location


def read_git(source: Source, sync_state: SyncState, workspace: Path) -> SourceEventStream:
    """Fetch the HEAD of `source` into `workspace`, and yield the events for its files given `sync_state`."""
    if not shutil.which("git"):
        raise CasebookError(f"{source.location}: git is not installed. Install it, or add a folder.")
    git_directory = workspace / "repository.git"
    (git_directory / "info").mkdir(parents=True, exist_ok=True)
    (git_directory / "info" / "attributes").write_text(_ATTRIBUTE_OVERRIDES)
    for arguments in (
        ["init", "--quiet", "--bare", "--template="],
        ["fetch", "-qf", "--depth=1", "--no-tags", "--", source.location, "HEAD:refs/heads/indexed"],
    ):
        with _start_git(git_directory, arguments) as process:
            _wait_for_git(process, source.location)
    members = _read_commit_members(git_directory, source.location)
    with extract_archive(members, source.location, workspace) as tree:
        yield from read_tree(tree, sync_state, build_blob_url(source.location), source.base_url)


def build_blob_url(remote: str) -> str:
    """Return the URL prefix under which the host of `remote` displays the default branch's files."""
    parts = urlsplit(_normalize_remote_url(remote))
    if parts.scheme == "file":
        return remote
    host = parts.hostname or ""
    origin = f"{parts.scheme}://{parts.netloc}" if parts.scheme.startswith("http") else f"https://{host}"
    blob_path = next((path for name, path in _BLOB_PATHS_BY_HOST.items() if name in host), "blob/HEAD")
    return f"{origin}{parts.path.removesuffix('.git')}/{blob_path}"


def _normalize_remote_url(remote: str) -> str:
    """Return `remote` as a URL, expanding the scp-like form `git@host:path` to `ssh://git@host/path`."""
    return remote if "://" in remote else "ssh://" + re.sub(":/?", "/", remote, count=1)


def _read_commit_members(git_directory: Path, location: str) -> Iterator[ArchiveMember]:
    """Yield the files of the commit that was fetched from `location` into `git_directory`."""
    with _start_git(git_directory, ["archive", "--format=tar", "refs/heads/indexed"]) as process:
        assert process.stdout
        yield from read_tar_members(process.stdout)
        _wait_for_git(process, location)


def _start_git(git_directory: Path, arguments: list[str]) -> subprocess.Popen[bytes]:
    """Start git with `arguments` on `git_directory`, with hooks and prompts disabled."""
    config_options = ["-c", f"core.hooksPath={os.devnull}", "-c", "gc.autoDetach=false"]
    environment = {name: value for name, value in os.environ.items() if name not in _EXCLUDED_VARIABLES}
    return subprocess.Popen(
        ["git", f"--git-dir={git_directory}", *config_options, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment | {"GIT_ALLOW_PROTOCOL": ":".join(_ALLOWED_SCHEMES), "GIT_TERMINAL_PROMPT": "0"},
    )


def _wait_for_git(process: subprocess.Popen[bytes], location: str) -> None:
    """Wait for `process`, and raise a CasebookError that names `location` if it fails or times out."""
    try:
        _, stderr = process.communicate(timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        stderr = f"no result after {_TIMEOUT_SECONDS} seconds".encode()
    if process.wait():
        reason = stderr.decode(errors="replace").strip().partition("\n")[0]
        raise CasebookError(f"{location}: git failed ({reason}). Check that `git clone` works with this URL.")
