"""Stores each encoder's projection, so that every replica and every rebuilt index ranks alike."""

from math import isqrt

import numpy as np
from sqlalchemy import Engine, delete, insert, select

from indexer.encoders.protocol import Vectors
from indexer.store.locking import begin_write_transaction
from indexer.store.schema import changes, entries, projections

STORED_DTYPE = "<f4"


class ProjectionStore:
    """The square matrices that `indexer.ingestion.projection` fits, by encoder name."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def list_thread_revisions(self) -> list[int]:
        """Return the revision id of every thread, in ascending order."""
        query = (
            select(entries.c.revision_id).where(entries.c.kind == "thread").order_by(entries.c.revision_id)
        )
        with self._engine.connect() as connection:
            return list(connection.scalars(query))

    def get_thread_count(self, encoder_name: str) -> int:
        """Return the number of threads when the projection of `encoder_name` was fitted, or 0."""
        query = select(projections.c.thread_count).where(projections.c.encoder == encoder_name)
        with self._engine.connect() as connection:
            return connection.scalar(query) or 0

    def get_projection(self, encoder_name: str) -> Vectors:
        """Return the projection of `encoder_name`, which is a 0 by 0 matrix if there is none."""
        query = select(projections.c.matrix).where(projections.c.encoder == encoder_name)
        with self._engine.connect() as connection:
            values = np.frombuffer(connection.scalar(query) or b"", STORED_DTYPE)
        return values.reshape(isqrt(len(values)), isqrt(len(values)))

    def put_projection(self, encoder_name: str, projection: Vectors, thread_count: int) -> None:
        """Replace the projection of `encoder_name` with one that was fitted to `thread_count` threads."""
        matrix = projection.astype(STORED_DTYPE).tobytes()
        with begin_write_transaction(self._engine) as connection:
            connection.execute(delete(projections).where(projections.c.encoder == encoder_name))
            connection.execute(
                insert(projections), {"encoder": encoder_name, "thread_count": thread_count, "matrix": matrix}
            )
            connection.execute(insert(changes), {"revision_id": None})

    def delete_projection(self, encoder_name: str) -> None:
        """Delete the projection of `encoder_name`."""
        with begin_write_transaction(self._engine) as connection:
            connection.execute(delete(projections).where(projections.c.encoder == encoder_name))
            connection.execute(insert(changes), {"revision_id": None})
