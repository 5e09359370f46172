"""Create the table of curators' labels on whether a thread's match is the same problem."""

from alembic import op
from sqlalchemy import Boolean, Column, String

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "labels",
        Column("thread", String, primary_key=True),
        Column("candidate", String, primary_key=True),
        Column("same", Boolean, nullable=False),
    )
