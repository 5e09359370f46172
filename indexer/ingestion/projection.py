"""Fits a linear projection of a static encoder's vectors to the threads of one knowledge base.

A static model weighs every topic as general English does, so within one product's tracker its cosines are
dominated by what all threads share. Canonical correlation analysis finds the directions in which a title
agrees with its own thread, and those are the ones that tell problems apart. It needs no labels.
"""

import numpy as np

from indexer.encoders.protocol import Vectors
from indexer.ingestion.passages import extract_thread_body
from indexer.store import Store
from indexer.store.encoders import is_static_encoder

MIN_THREAD_COUNT = 500
MAX_SAMPLE_SIZE = 5000
# The projection is fitted again when the number of threads has grown or shrunk by this factor.
REFIT_FACTOR = 2
# Added to each variance, as a share of the mean variance, so that whitening does not amplify noise.
RIDGE = 0.1


def update_projection(store: Store, encoder_name: str) -> None:
    """Fit the projection of `encoder_name` if it is missing or stale. The caller holds the write lock."""
    # A transformer would take minutes to embed the sample.
    if not is_static_encoder(encoder_name):
        return
    revision_ids = store.projections.list_thread_revisions()
    thread_count = len(revision_ids)
    fitted_count = store.projections.get_thread_count(encoder_name)
    if thread_count < MIN_THREAD_COUNT:
        if fitted_count:
            store.projections.delete_projection(encoder_name)
        return
    if fitted_count / REFIT_FACTOR < thread_count < fitted_count * REFIT_FACTOR:
        return
    encoder = store.encoders.load_encoder(encoder_name)
    boilerplate = {record.source.name: record.boilerplate for record in store.sources.list_sources()}
    sample_indexes = np.linspace(0, thread_count - 1, min(thread_count, MAX_SAMPLE_SIZE), dtype=int)
    titles, bodies = [], []
    for stored in store.entries.iter_with_body([revision_ids[index] for index in sample_indexes]):
        titles.append(stored.entry.title)
        bodies.append(extract_thread_body(stored.entry, boilerplate[stored.source]))
    projection = fit_projection(encoder.encode(titles), encoder.encode(bodies))
    store.projections.put_projection(encoder_name, projection, thread_count)


def fit_projection(titles: Vectors, bodies: Vectors) -> Vectors:
    """Return the square matrix under which each row of `titles` is most similar to that row of `bodies`."""
    sample_size, dimensions = titles.shape
    identity = np.eye(dimensions)
    mean = np.vstack((titles, bodies)).mean(axis=0)
    titles, bodies = titles - titles.mean(axis=0), bodies - bodies.mean(axis=0)
    covariance = (titles.T @ titles + bodies.T @ bodies) / (2 * sample_size)
    cross_covariance = (titles.T @ bodies + bodies.T @ titles) / (2 * sample_size)
    # Both are shrunk towards the identity, by more for a small sample. The floor is for identical threads.
    mean_variance = max(np.trace(covariance) / dimensions, np.finfo(np.float16).tiny)
    prior = identity * mean_variance * dimensions / sample_size
    variances, axes = np.linalg.eigh(covariance + prior + identity * mean_variance * RIDGE)
    whitening = axes / np.sqrt(variances)
    correlations, directions = np.linalg.eigh(whitening.T @ (cross_covariance + prior) @ whitening)
    projection = whitening @ directions * np.sqrt(correlations.clip(min=0))
    # Removing the direction of the mean vector centres the vectors, and keeps the projection linear.
    projected_mean = mean @ projection
    projection -= np.outer(projection @ projected_mean, projected_mean) / (
        projected_mean @ projected_mean or 1
    )
    return np.asarray(projection / np.linalg.norm(projection, 2), np.float32)
