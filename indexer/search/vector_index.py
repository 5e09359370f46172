"""Search passage vectors with FAISS. An update copies the index, so a reader's index never changes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from indexer.encoders.protocol import Vectors
from indexer.search.metadata_table import IntArray

# The lower bound of a norm that is used as a divisor. A text with no known token has a zero vector.
MIN_NORM = 1e-3


class Similarities(NamedTuple):
    """The cosine of a query with each entry's nearest passage, or NaN for an entry without vectors."""

    # The cosine of the unprojected vectors, which is comparable across knowledge bases.
    raw: NDArray[np.float32]
    # The cosine of the projected vectors, which ranks better. Without a projection it equals `raw`.
    projected: NDArray[np.float32]


@dataclass(frozen=True)
class VectorIndex:
    """Performs exact nearest-neighbour search by the cosine of projected vectors.

    The index stores each encoder vector divided by the norm of its projection, so that both the raw and the
    projected cosine can be computed from it.
    """

    # The FAISS index, or None until the first vector determines the number of dimensions.
    index: Any = None
    # The revision id of the entry that each vector belongs to.
    revision_ids: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))
    # A square matrix, or an empty one for no projection.
    projection: Vectors = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    def search_vector(self, vector: Vectors, limit: int, passage_mask: NDArray[np.bool_] | None) -> IntArray:
        """Return the revision ids of the `limit` passages nearest to `vector`, within any `passage_mask`."""
        if not len(self.revision_ids):
            return self.revision_ids
        # One query gains nothing from threads, and idle OpenMP threads spin.
        faiss.omp_set_num_threads(1)
        parameters = None
        if passage_mask is not None:
            # FAISS stores raw pointers to these objects, so variables must keep them alive for the search.
            bitmap = np.packbits(passage_mask, bitorder="little")
            selector = faiss.IDSelectorBitmap(bitmap)
            parameters = faiss.SearchParameters(sel=selector)
        _, labels = self.index.search(self._project_query(vector)[None], limit, params=parameters)
        passage_indexes: IntArray = labels[0]
        # FAISS pads the result with -1 if it finds fewer than `limit` passages.
        return self.revision_ids[passage_indexes[passage_indexes >= 0]]

    def compute_similarities(self, vector: Vectors, revision_ids: IntArray) -> Similarities:
        """Return the similarities of the query `vector` with the entries that have these `revision_ids`."""
        similarities = Similarities(*np.full((2, len(revision_ids)), np.nan, np.float32))
        sorted_ids, sort_order = self._revision_index
        starts = sorted_ids.searchsorted(revision_ids)
        passage_counts = sorted_ids.searchsorted(revision_ids, "right") - starts
        if passage_counts.any():
            entry_indexes = np.repeat(np.arange(len(revision_ids)), passage_counts)
            # Expand each entry's range in `sorted_ids` into the indexes that it contains, without a loop.
            offsets = (starts - passage_counts.cumsum() + passage_counts)[entry_indexes]
            passages = self.index.reconstruct_batch(sort_order[np.arange(len(entry_indexes)) + offsets])
            np.fmax.at(similarities.raw, entry_indexes, passages @ vector / _compute_norms(passages))
            np.fmax.at(similarities.projected, entry_indexes, passages @ self._project_query(vector))
        return similarities

    def apply_changes(self, deleted_ids: IntArray, new_batches: Iterable[tuple[IntArray, Vectors]]) -> Self:
        """Return a copy without `deleted_ids`, and with the revision ids and vectors in `new_batches`."""
        index: Any = None if self.index is None else faiss.clone_index(self.index)
        is_deleted = np.isin(self.revision_ids, deleted_ids)
        if is_deleted.any():
            index.remove_ids(np.flatnonzero(is_deleted))
        id_arrays = [self.revision_ids[~is_deleted]]
        for revision_ids, vectors in new_batches:
            if index is None:
                half_precision = faiss.ScalarQuantizer.QT_fp16
                index = faiss.IndexScalarQuantizer(
                    vectors.shape[1], half_precision, faiss.METRIC_INNER_PRODUCT
                )
            if self.projection.size:
                vectors = vectors / _compute_norms(vectors @ self.projection)[:, None]
            index.add(vectors)
            id_arrays.append(revision_ids)
        return type(self)(index, np.concatenate(id_arrays), self.projection)

    def to_bytes(self) -> NDArray[np.uint8]:
        """Serialize the FAISS index, without `revision_ids` and `projection`."""
        return np.asarray(faiss.serialize_index(self.index) if self.index else [], np.uint8)

    @classmethod
    def from_bytes(cls, serialized: NDArray[np.uint8], revision_ids: IntArray, projection: Vectors) -> Self:
        """Return the index with `revision_ids` and `projection` whose `to_bytes` result is `serialized`."""
        index = faiss.deserialize_index(serialized) if len(serialized) else None
        return cls(index, revision_ids, projection)

    def _project_query(self, vector: Vectors) -> Vectors:
        """Transform `vector` so that its inner product with an indexed vector is their projected cosine."""
        if not self.projection.size:
            return vector
        projected = vector @ self.projection
        return np.asarray(self.projection @ projected / _compute_norms(projected), np.float32)

    @cached_property
    def _revision_index(self) -> tuple[IntArray, IntArray]:
        """Return the revision ids in sorted order, and the index of the passage for each of them."""
        sort_order = self.revision_ids.argsort(kind="stable")
        return self.revision_ids[sort_order], sort_order


def _compute_norms(vectors: Vectors) -> NDArray[np.float32]:
    """Return the L2 norm of each of `vectors`, or MIN_NORM if that is greater."""
    norms: NDArray[np.float32] = np.maximum(np.linalg.norm(vectors, axis=-1), MIN_NORM)
    return norms
