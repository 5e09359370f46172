"""Tables for tuned encoders and projections, and the pending change to the static default encoder."""

import json

from alembic import op
from sqlalchemy import Column, Integer, LargeBinary, String, Text, column, select, table

revision = "0007"
down_revision = "0006"

FORMER_DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
NEW_DEFAULT = "minishlab/potion-base-8M"

properties = table("properties", column("name", String), column("value", Text))


def upgrade() -> None:
    """Add the tables, and schedule NEW_DEFAULT wherever FORMER_DEFAULT is in use or would be restored."""
    op.create_table(
        "encoders",
        Column("name", String, primary_key=True),
        Column("tokenizer", Text, nullable=False),
        Column("weights", LargeBinary, nullable=False),
    )
    op.create_table(
        "projections",
        Column("encoder", String, primary_key=True),
        Column("thread_count", Integer, nullable=False),
        Column("matrix", LargeBinary, nullable=False),
    )
    values = {row.name: row.value for row in op.get_bind().execute(select(properties))}
    if values.get("encoder") == FORMER_DEFAULT:
        op.execute(properties.insert().values(name="pending_encoder", value=NEW_DEFAULT))
    if "before_tuning" in values:
        history = json.loads(values["before_tuning"])
        for replaced in history:
            if replaced.get("encoder") == FORMER_DEFAULT:
                replaced["encoder"] = NEW_DEFAULT
        op.execute(
            properties.update().where(properties.c.name == "before_tuning").values(value=json.dumps(history))
        )
