"""Nearest-neighbour search and similarities in the vector index."""

import numpy as np
import pytest

from indexer.search.vector_index import VectorIndex

VECTOR_COUNT = 2000
DIMENSIONS = 64
REVISION_IDS = np.arange(VECTOR_COUNT) + 100
NO_IDS = np.zeros(0, np.int64)


def normalize_rows(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def vectors():
    return normalize_rows(np.random.default_rng(0).normal(size=(VECTOR_COUNT, DIMENSIONS)))


def test_search_returns_the_nearest_allowed_passages(vectors):
    index = VectorIndex().apply_changes(NO_IDS, [(REVISION_IDS, vectors)])
    allowed = np.arange(VECTOR_COUNT) % 2 == 1
    expected = REVISION_IDS[allowed][np.argsort(-vectors[allowed] @ vectors[0])[:3]]
    assert index.search_vector(vectors[0], 3, allowed).tolist() == expected.tolist()


def test_deleted_entry_is_not_found(vectors):
    index = VectorIndex().apply_changes(NO_IDS, [(REVISION_IDS, vectors)]).apply_changes(REVISION_IDS[:1], [])
    assert REVISION_IDS[0] not in index.search_vector(vectors[0], 10, None)
    assert np.isnan(index.compute_similarities(vectors[0], REVISION_IDS[:1]).raw).all()


def test_index_computes_both_raw_and_projected_cosine_similarity(vectors):
    projection = np.diag(np.linspace(0.05, 1, DIMENSIONS)).astype(np.float32)
    index = VectorIndex(projection=projection).apply_changes(NO_IDS, [(REVISION_IDS, vectors)])
    projected = normalize_rows(vectors @ projection)
    similarities = index.compute_similarities(vectors[0], REVISION_IDS)
    assert similarities.raw == pytest.approx(vectors @ vectors[0], abs=2e-3)
    assert similarities.projected == pytest.approx(projected @ projected[0], abs=2e-3)
    expected = REVISION_IDS[np.argsort(-projected @ projected[0])[:3]]
    assert index.search_vector(vectors[0], 3, None).tolist() == expected.tolist()
