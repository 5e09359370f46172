"""Delete a directory tree on any operating system."""

import shutil
import stat
from contextlib import suppress
from pathlib import Path


def delete_tree(directory: Path) -> None:
    """Delete `directory` recursively, including read-only files such as Git packs. Ignore errors."""
    shutil.rmtree(directory, ignore_errors=True)
    # Windows refuses to delete a file that is read-only.
    for path in directory.rglob("*"):
        with suppress(OSError):
            if path.is_file(follow_symlinks=False):
                path.chmod(stat.S_IWRITE)
    shutil.rmtree(directory, ignore_errors=True)
