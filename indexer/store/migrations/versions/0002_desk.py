"""Create the activity tables for answers, pastes, feedback and corrections."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, String, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "answers",
        Column("id", String, primary_key=True),
        Column("question", String, nullable=False),
        Column("asked_at", Double, nullable=False, index=True),
        Column("day", String, nullable=False),
        Column("outcome", String),
        Column("entry", String),
        Column("outline", Text, nullable=False),
    )
    op.create_table(
        "pastes",
        Column("answer", String, primary_key=True),
        Column("conversation", String, nullable=False, index=True),
        Column("asker", String, nullable=False),
        Column("expires_at", Double, nullable=False, index=True),
        Column("error", BigInteger),
        Column("words", Text),
    )
    op.create_table(
        "votes",
        Column("question", String, primary_key=True),
        Column("entry", String, primary_key=True),
        Column("voter", String, primary_key=True),
        Column("helped", Boolean, nullable=False),
    )
    op.create_table(
        "corrections",
        Column("id", Integer, primary_key=True),
        Column("kind", String, nullable=False),
        Column("entry", String),
        Column("title", Text, nullable=False),
        Column("url", String, nullable=False),
        Column("text", Text, nullable=False),
        Column("error", Text, nullable=False),
        Column("until", String),
        Column("internal", Boolean, nullable=False),
        Column("made_by", String, nullable=False),
        Column("made_at", String, nullable=False),
        Column("undone_by", String),
        Column("undone_at", String),
        sqlite_autoincrement=True,
    )
