"""Store passage vectors by the digest of their text, so that no text is embedded twice."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Engine, delete, insert, select

from indexer.encoders.protocol import Vectors
from indexer.store.keys import MAX_SQL_BATCH_SIZE
from indexer.store.locking import begin_write_transaction
from indexer.store.schema import changes, passages, projections, vectors

# Half precision changes a cosine by less than 0.001.
STORED_DTYPE = "<f2"


class VectorStore:
    """Reads and writes the passages and vectors in the database of `engine`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def find_missing_digests(self, encoder_name: str, digests: Sequence[str]) -> set[str]:
        """Return those of `digests` that have no vector from `encoder_name`."""
        missing_digests = set(digests)
        with self._engine.connect() as connection:
            for batch in batched(digests, MAX_SQL_BATCH_SIZE):
                query = select(vectors.c.digest).where(
                    vectors.c.encoder == encoder_name, vectors.c.digest.in_(batch)
                )
                missing_digests.difference_update(connection.scalars(query))
        return missing_digests

    def list_unembedded_revisions(self, encoder_name: str) -> list[int]:
        """Return the revision ids of the entries with a passage that has no vector from `encoder_name`."""
        has_vector = (
            select(vectors.c.digest)
            .where(vectors.c.encoder == encoder_name, vectors.c.digest == passages.c.digest)
            .exists()
        )
        with self._engine.connect() as connection:
            return list(connection.scalars(select(passages.c.revision_id).where(~has_vector).distinct()))

    def set_passages(self, digests_by_revision: Mapping[int, Iterable[str]]) -> None:
        """Replace the passage digests of each revision in `digests_by_revision`."""
        rows = [
            {"revision_id": revision_id, "digest": digest}
            for revision_id, digests in digests_by_revision.items()
            for digest in digests
        ]
        with begin_write_transaction(self._engine) as connection:
            connection.execute(delete(passages).where(passages.c.revision_id.in_(digests_by_revision)))
            connection.execute(insert(passages), rows)

    def put_vectors(self, encoder_name: str, vectors_by_digest: Mapping[str, Vectors]) -> None:
        """Insert `vectors_by_digest` for `encoder_name`, and log the change."""
        rows = [
            {"encoder": encoder_name, "digest": digest, "vector": vector.astype(STORED_DTYPE).tobytes()}
            for digest, vector in vectors_by_digest.items()
        ]
        with begin_write_transaction(self._engine) as connection:
            connection.execute(insert(vectors), rows)
            connection.execute(insert(changes), {"revision_id": None})

    def iter_vectors(
        self, encoder_name: str, revision_ids: Sequence[int]
    ) -> Iterator[tuple[NDArray[np.int64], Vectors]]:
        """Yield the vectors of `revision_ids` in batches: the revision id of each vector, and their matrix.

        A revision is omitted unless all of its passages have a vector from `encoder_name`.
        """
        join_condition = (vectors.c.digest == passages.c.digest) & (vectors.c.encoder == encoder_name)
        query = (
            select(passages.c.revision_id, vectors.c.vector)
            .outerjoin(vectors, join_condition)
            .order_by(passages.c.revision_id)
        )
        for batch in batched(revision_ids, MAX_SQL_BATCH_SIZE):
            with self._engine.connect() as connection:
                rows = connection.execute(query.where(passages.c.revision_id.in_(batch))).all()
            incomplete_ids = {revision_id for revision_id, blob in rows if blob is None}
            complete_rows = [
                (revision_id, blob) for revision_id, blob in rows if revision_id not in incomplete_ids
            ]
            if complete_rows:
                complete_ids, blobs = zip(*complete_rows, strict=True)
                matrix = np.frombuffer(b"".join(blobs), STORED_DTYPE).reshape(len(complete_ids), -1)
                yield np.array(complete_ids), matrix.astype(np.float32)

    def delete_unused(self, encoder_name: str) -> None:
        """Delete the vectors and projections of all but `encoder_name`, and the vectors of deleted text."""
        is_used = select(passages.c.digest).where(passages.c.digest == vectors.c.digest).exists()
        with begin_write_transaction(self._engine) as connection:
            connection.execute(delete(vectors).where((vectors.c.encoder != encoder_name) | ~is_used))
            connection.execute(delete(projections).where(projections.c.encoder != encoder_name))
