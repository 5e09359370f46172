"""Create the table of access tokens."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, String

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "tokens",
        Column("digest", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("is_admin", Boolean, nullable=False),
        Column("sources", JSON, nullable=False),
        Column("created", String, nullable=False),
        Column("revoked", String),
    )
