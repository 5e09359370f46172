"""Run the baseline retrieval methods (embeddings, BM25 and their hybrid) on a knowledge base's entries."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import bm25s
import numpy as np
from numpy.typing import NDArray

from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import MAX_RANK, Outcome
from indexer.encoders.protocol import Vectors
from indexer.knowledge_base import KnowledgeBase
from indexer.store.keys import compute_digest
from kb.entries import Entry

# One row for each query and one column for each entry.
ScoreMatrix = NDArray[np.float32]

# Prevents division by zero when all scores of a query are equal.
_SCORE_RANGE_EPSILON = 1e-9


def run_baselines(
    knowledge_base: KnowledgeBase, queries: Sequence[LabelledQuery]
) -> dict[str, list[Outcome]]:
    """Return the outcomes of `queries` on the entries of `knowledge_base`, by baseline name.

    "embeddings" searches each entry's title and body, and "bm25" also its comments. "hybrid" is the mean
    of the two scores after min-max normalization.
    """
    commit = knowledge_base.get_snapshot().commit
    stored_entries = knowledge_base.store.entries.iter_with_body(commit.metadata.revision_ids.tolist())
    entries = [stored_entry.entry for stored_entry in stored_entries]
    query_texts = [query.text for query in queries]

    dense_scores = _compute_dense_scores(query_texts, entries, commit.encoder, knowledge_base)
    bm25_scores = _compute_bm25_scores(query_texts, entries)
    hybrid_scores = (_normalize_scores(dense_scores) + _normalize_scores(bm25_scores)) / 2
    return {
        "embeddings": _build_outcomes(queries, entries, dense_scores),
        "bm25": _build_outcomes(queries, entries, bm25_scores),
        "hybrid": _build_outcomes(queries, entries, hybrid_scores),
    }


def _compute_dense_scores(
    query_texts: list[str], entries: Sequence[Entry], encoder_name: str, knowledge_base: KnowledgeBase
) -> ScoreMatrix:
    """Return the similarity of each of `query_texts` to the title and body of each of `entries`."""
    entry_texts = [f"{entry.title}\n\n{entry.text}" for entry in entries]
    entry_vectors = _embed_texts_with_cache(entry_texts, encoder_name, knowledge_base)
    query_vectors = knowledge_base.store.encoders.load_encoder(encoder_name).encode(query_texts)
    scores: ScoreMatrix = query_vectors @ entry_vectors.T
    return scores


def _compute_bm25_scores(query_texts: list[str], entries: Sequence[Entry]) -> ScoreMatrix:
    """Return the BM25 score of each of `query_texts` against the full text of each of `entries`."""
    entry_texts = [
        "\n\n".join((entry.title, entry.text, *(comment.text for comment in entry.comments)))
        for entry in entries
    ]
    index = bm25s.BM25()
    index.index(bm25s.tokenize(entry_texts, show_progress=False), show_progress=False)
    tokenized_queries = bm25s.tokenize(query_texts, return_ids=False, show_progress=False)
    return np.array([index.get_scores(tokens or [""]) for tokens in tokenized_queries])


def _build_outcomes(
    queries: Sequence[LabelledQuery], entries: Sequence[Entry], scores: ScoreMatrix
) -> list[Outcome]:
    """Rank `entries` by `scores` for each of `queries`. The confidence of an outcome is its top score."""
    rankings = np.argsort(-scores, axis=1, kind="stable")[:, :MAX_RANK]
    return [
        Outcome(query, tuple(entries[index].url for index in ranking), float(query_scores[ranking[0]]))
        for query, query_scores, ranking in zip(queries, scores, rankings, strict=True)
    ]


def _normalize_scores(scores: ScoreMatrix) -> ScoreMatrix:
    """Return `scores` with each row scaled to the range 0 to 1."""
    min_scores = scores.min(axis=1, keepdims=True)
    max_scores = scores.max(axis=1, keepdims=True)
    normalized_scores: ScoreMatrix = (scores - min_scores) / (max_scores - min_scores + _SCORE_RANGE_EPSILON)
    return normalized_scores


def _embed_texts_with_cache(texts: list[str], encoder_name: str, knowledge_base: KnowledgeBase) -> Vectors:
    """Return the vectors of `texts`, cached in the data directory until `texts` or `encoder_name` changes.

    A transformer takes minutes to embed a large tracker.
    """
    cache_key = compute_digest("\0".join((encoder_name, *texts)).encode())
    cache_path = knowledge_base.data_directory / "baseline" / f"{cache_key}.npy"
    if not cache_path.exists():
        encoder = knowledge_base.store.encoders.load_encoder(encoder_name)
        with ThreadPoolExecutor(encoder.worker_count) as executor:
            vectors = np.vstack(list(executor.map(encoder.encode, batched(texts, encoder.batch_size))))
        shutil.rmtree(cache_path.parent, ignore_errors=True)
        cache_path.parent.mkdir()
        np.save(cache_path, vectors)
    cached_vectors: Vectors = np.load(cache_path)
    return cached_vectors
