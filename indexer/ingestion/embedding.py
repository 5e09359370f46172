"""Embeds passages on worker threads while a sync continues to read."""

import os
import sys
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cached_property
from itertools import batched

from indexer.encoders.protocol import Encoder, Vectors
from indexer.ingestion.passages import select_passages
from indexer.ingestion.projection import update_projection
from indexer.models.progress import ProgressCallback
from indexer.store import Store
from indexer.store.keys import MAX_SQL_BATCH_SIZE, compute_digest

# Vectors are committed after this many batches, so an interrupted sync loses only seconds of work.
BATCHES_PER_COMMIT = 16
WORKER_NICENESS = 5


class EmbeddingQueue:
    """A queue of passages to embed with one encoder. The caller holds the write lock."""

    def __init__(self, store: Store, encoder_name: str) -> None:
        self._store = store
        self._encoder_name = encoder_name
        self._requested_digests: set[str] = set()
        self._stored_count = 0
        self._batches: deque[tuple[tuple[str, ...], Future[Vectors]]] = deque()

    def enqueue_texts(self, texts: Mapping[str, str]) -> None:
        """Start embedding those of `texts`, which are keyed by digest, that have no stored vector."""
        new_digests = [text_digest for text_digest in texts if text_digest not in self._requested_digests]
        missing_digests = sorted(self._store.vectors.find_missing_digests(self._encoder_name, new_digests))
        if not missing_digests:
            return
        self._requested_digests.update(missing_digests)
        for digests in batched(missing_digests, self._encoder.batch_size):
            future = self._pool.submit(self._encoder.encode, [texts[text_digest] for text_digest in digests])
            self._batches.append((digests, future))
        while len(self._batches) >= BATCHES_PER_COMMIT and self._batches[BATCHES_PER_COMMIT - 1][1].done():
            self._commit_vectors()

    def enqueue_unembedded_entries(self, progress: ProgressCallback) -> None:
        """Start embedding the stored entries that lack vectors, as after an interruption or a new encoder."""
        boilerplate = {
            record.source.name: record.boilerplate for record in self._store.sources.list_sources()
        }
        for revision_ids in batched(
            self._store.vectors.list_unembedded_revisions(self._encoder_name), MAX_SQL_BATCH_SIZE
        ):
            texts_by_revision = {
                stored.revision_id: {
                    compute_digest(text.encode()): text
                    for text in select_passages(stored.entry, boilerplate[stored.source])
                }
                for stored in self._store.entries.iter_with_body(revision_ids)
            }
            # The passages differ from the stored ones if the source's boilerplate has grown since.
            self._store.vectors.set_passages(texts_by_revision)
            self.enqueue_texts(
                {key: text for texts in texts_by_revision.values() for key, text in texts.items()}
            )
            progress("Embedding", len(self._requested_digests), None)

    @property
    def has_backlog(self) -> bool:
        """Whether more batches are waiting than one commit stores, as they are behind a transformer."""
        return len(self._batches) > BATCHES_PER_COMMIT

    def flush_vectors(self, progress: ProgressCallback) -> None:
        """Wait for every requested vector and store it, reporting to `progress`."""
        while self._batches:
            self._commit_vectors()
            progress("Embedding", self._stored_count, len(self._requested_digests))

    def close(self) -> None:
        """Cancel the batches that have not started."""
        if "_pool" in vars(self):
            self._pool.shutdown(cancel_futures=True)

    def _commit_vectors(self) -> None:
        vectors: dict[str, Vectors] = {}
        for _ in range(min(BATCHES_PER_COMMIT, len(self._batches))):
            digests, future = self._batches.popleft()
            vectors.update(zip(digests, future.result(), strict=True))
        self._store.vectors.put_vectors(self._encoder_name, vectors)
        self._stored_count += len(vectors)

    @cached_property
    def _encoder(self) -> Encoder:
        # Loaded on first use, so a sync that finds no new text never loads the model.
        return self._store.encoders.load_encoder(self._encoder_name)

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._encoder.worker_count, initializer=_lower_priority)


def embed_all_entries(store: Store, encoder_name: str, progress: ProgressCallback) -> None:
    """Store the vectors of `encoder_name` for every entry that lacks them, beside other encoders' vectors."""
    with closing(EmbeddingQueue(store, encoder_name)) as embedding:
        embedding.enqueue_unembedded_entries(progress)
        embedding.flush_vectors(progress)
    update_projection(store, encoder_name)


def activate_encoder(store: Store, encoder_name: str, **properties: str | None) -> None:
    """Switch to `encoder_name` and set `properties` in one transaction, then delete the unused vectors."""
    store.change_log.set_properties(encoder=encoder_name, pending_encoder=None, **properties)
    store.vectors.delete_unused(encoder_name)


def _lower_priority() -> None:
    """Let reading, term indexing and queries run first. Only Linux has a niceness for each thread."""
    if sys.platform == "linux":
        with suppress(PermissionError):
            os.nice(WORKER_NICENESS)
