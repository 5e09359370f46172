"""Add each entry's previous revision id and each source's parser version."""

from alembic import op
from sqlalchemy import Column, Integer

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("entries", Column("former", Integer))
    op.create_index("ix_entries_former", "entries", ["former"])
    op.add_column("sources", Column("reading", Integer, nullable=False, server_default="0"))
