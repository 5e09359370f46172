"""Translate database and disk failures into errors that tell the user what to do."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

from kb.errors import UnavailableError

_DISK_ERROR_STRINGS = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)]
_DISK_ERROR_MESSAGE = (
    "The disk is full or cannot be written to. Nothing saved is lost: make room and try again."
)
# The low byte of an extended SQLite result code is the primary result code.
_SQLITE_PRIMARY_CODE_MASK = 0xFF
_SQLITE_DISK_ERROR_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)
_SQLITE_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_POSTGRES_DISK_FULL_SQLSTATE = "53100"
# A missing privilege, and a write to a read-only standby by a client that has not yet followed a failover.
_POSTGRES_DENIED_SQLSTATES = ("42501", "25006")


class DatabaseUnavailableError(OperationalError, UnavailableError):
    """A failure of the database itself, as opposed to an error in a statement.

    Code that can continue without the database catches OperationalError. Interfaces display UnavailableError.
    """

    def __init__(self, message: str, cause: BaseException) -> None:
        super().__init__(None, None, cause)
        self._user_message = message

    def __str__(self) -> str:
        return self._user_message


class DatabaseCorruptionError(DatabaseUnavailableError):
    """The SQLite file is corrupt or is not a database."""


def build_corruption_error(database_name: str, cause: BaseException) -> DatabaseCorruptionError:
    """Return the error that reports `database_name` as corrupt because of `cause`."""
    return DatabaseCorruptionError(
        f"{database_name} is damaged ({cause}). `casebook restore` puts a backup back.", cause
    )


def register_error_handler(engine: Engine, database_name: str) -> None:
    """Make `engine` raise DatabaseUnavailableError, naming `database_name`, when the database fails."""
    event.listen(engine, "handle_error", partial(_translate_database_error, database_name))


@contextmanager
def translate_disk_errors(directory: Path, extra_error_type: type[Exception] = OSError) -> Iterator[None]:
    """Raise UnavailableError, naming `directory`, if the block fails because the disk is full or read-only.

    OSError is always inspected. `extra_error_type` is for libraries that report I/O errors as another type.
    """
    try:
        yield
    except (OSError, extra_error_type) as error:
        if not _is_caused_by_disk_error(error):
            raise
        raise UnavailableError(f"{directory}: {_DISK_ERROR_MESSAGE}") from error


def _translate_database_error(
    database_name: str, context: ExceptionContext
) -> DatabaseUnavailableError | None:
    """Return the error to raise instead of the one in `context`, or None to keep the original."""
    # The pool reconnects after a failed ping, so that is not an error.
    if context.is_pre_ping:
        return None
    cause = context.original_exception
    reason = str(cause).strip().partition("\n")[0].rstrip(".")
    sqlite_code = getattr(cause, "sqlite_errorcode", 0) & _SQLITE_PRIMARY_CODE_MASK
    sqlstate = getattr(cause, "sqlstate", None)
    if sqlite_code in _SQLITE_CORRUPTION_CODES:
        return build_corruption_error(database_name, cause)
    if sqlite_code in _SQLITE_DISK_ERROR_CODES or sqlstate == _POSTGRES_DISK_FULL_SQLSTATE:
        return DatabaseUnavailableError(f"{database_name}: {reason}. {_DISK_ERROR_MESSAGE}", cause)
    if isinstance(context.sqlalchemy_exception, OperationalError) or sqlstate in _POSTGRES_DENIED_SQLSTATES:
        message = f"{database_name} is unavailable ({reason}). Check it, and try again."
        return DatabaseUnavailableError(message, cause)
    return None


def _is_caused_by_disk_error(error: BaseException) -> bool:
    """Return whether `error`, or an exception in its context chain, reports a full or read-only disk."""
    # Closing a writer that has failed raises again, so the original error may be deeper in the chain.
    current: BaseException | None = error
    while current is not None:
        if any(error_string in str(current) for error_string in _DISK_ERROR_STRINGS):
            return True
        current = current.__context__
    return False
