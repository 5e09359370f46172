"""Connect to the PostgreSQL database that replicas share. Only this module needs the `postgres` extra."""

from typing import Any

import psycopg
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from indexer.store.errors import register_error_handler
from kb.errors import CasebookError

_POOL_SIZE = 8
# These detect an unreachable server within 30 seconds. With the TCP defaults it would take hours.
_DEFAULT_CONNECTION_OPTIONS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
    "client_encoding": "utf8",
    "application_name": "casebook",
}


class _TextDumper(StrDumperUnknown):
    """Adapts strings to PostgreSQL's text type, which rejects NUL.

    Entries and pastes lose no characters, because they are stored as JSON, which escapes NUL.
    """

    def dump(self, obj: str) -> Any:
        """Encode `obj` with each NUL replaced by U+FFFD."""
        return super().dump(obj.replace("\0", "\N{REPLACEMENT CHARACTER}"))


def create_postgres_engine(database_url: str) -> Engine:
    """Return an engine for `database_url`, whose query parameters override the default options."""
    url = _parse_database_url(database_url)
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={**_DEFAULT_CONNECTION_OPTIONS, **url.query}),
        pool_size=_POOL_SIZE,
        max_overflow=-1,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    event.listen(engine, "connect", _register_text_dumper)
    register_error_handler(engine, "The PostgreSQL database")
    return engine


def _parse_database_url(database_url: str) -> URL:
    """Parse `database_url`, or raise CasebookError if it is not a valid PostgreSQL URL."""
    try:
        url = make_url(database_url.strip())
    except ArgumentError, ValueError:
        url = None
    # An @ in the host means that the host includes part of the password, which no error message may reveal.
    if url is None or url.get_backend_name() not in ("postgres", "postgresql") or "@" in (url.host or ""):
        raise CasebookError(
            "CASEBOOK_DATABASE_URL is not a PostgreSQL URL. Write postgresql://user:password@host/database, "
            "with any @ in the password as %40, or leave it unset for SQLite."
        )
    return url


def _register_text_dumper(connection: psycopg.Connection[Any], _pool_entry: object) -> None:
    connection.adapters.register_dumper(str, _TextDumper)
