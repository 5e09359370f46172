"""Create the tables for sources, entries, vectors and the change log."""

from uuid import uuid4

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Integer, LargeBinary, String, Text, UniqueConstraint

revision = "0001"
down_revision = None


def upgrade() -> None:
    properties = op.create_table(
        "properties", Column("name", String, primary_key=True), Column("value", Text, nullable=False)
    )
    op.bulk_insert(properties, [{"name": "identity", "value": uuid4().hex}])
    op.create_table(
        "sources",
        Column("id", Integer, primary_key=True),
        Column("name", String, nullable=False, unique=True),
        Column("settings", JSON, nullable=False),
        Column("cursor", Text),
        Column("boilerplate", JSON, nullable=False),
        Column("synced", String),
        Column("errors", JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "parts",
        Column("source", Integer, primary_key=True),
        Column("name", String, primary_key=True),
        Column("fingerprint", String, nullable=False),
    )
    op.create_table(
        "entries",
        Column("row", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("source", Integer, nullable=False),
        Column("key", String, nullable=False),
        Column("part", String, nullable=False),
        Column("digest", String, nullable=False),
        Column("url", String, nullable=False, index=True),
        Column("kind", String, nullable=False),
        Column("status", String, nullable=False),
        Column("head", Text, nullable=False),
        Column("body", Text, nullable=False),
        UniqueConstraint("source", "key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "facts",
        Column("row", Integer, primary_key=True),
        Column("name", String, primary_key=True),
        Column("value", String, nullable=False),
        Column("curated", Boolean, nullable=False),
    )
    op.create_table(
        "passages",
        Column("row", Integer, primary_key=True),
        Column("digest", String, primary_key=True, index=True),
    )
    op.create_table(
        "vectors",
        Column("encoder", String, primary_key=True),
        Column("digest", String, primary_key=True),
        Column("vector", LargeBinary, nullable=False),
    )
    op.create_table(
        "changes",
        Column("sequence", Integer, primary_key=True),
        Column("row", Integer),
        sqlite_autoincrement=True,
    )
