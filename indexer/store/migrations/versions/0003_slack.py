"""Create the tables for Slack idempotency keys and for the conversations of Slack threads."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, String

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "slack_claims",
        Column("key", String, primary_key=True),
        Column("expires_at", Double, nullable=False, index=True),
    )
    op.create_table(
        "slack_threads",
        Column("thread", String, primary_key=True),
        Column("asker", String, primary_key=True),
        Column("conversation", String, nullable=False),
        Column("is_listening", Boolean, nullable=False),
        Column("expires_at", Double, nullable=False, index=True),
    )
