"""Build training examples for the rankers and the match classifiers from labelled queries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eval.fitting.classifier import ClassifierExample
from eval.fitting.ranker import RankingExample
from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import MAX_RANK, Outcome
from indexer.search.hashing import hash_url
from indexer.search.metadata_table import IntArray
from indexer.search.snapshot import ScopedIndex
from kb.paste import parse_paste
from service.matching.classifier import get_classifier_name
from service.matching.features import MatchFeatureExtractor
from service.ranking.candidates import CandidateSet, search_candidates
from service.ranking.query import QueryType, get_query_type
from service.ranking.ranker import Ranker

# The sample weight of a candidate at each rank. The first match determines the verdict, so it weighs most.
RANK_WEIGHTS = (1.0, 0.5, 0.3, 0.2, 0.2)

_MAX_RANDOM_ENTRY_COUNT = 11
_LABELLED_CANDIDATE_PROBABILITY = 0.5


@dataclass(frozen=True, slots=True)
class RetrievedQuery:
    """A labelled query with its retrieved candidates."""

    query: LabelledQuery
    candidates: CandidateSet

    @property
    def query_type(self) -> QueryType:
        """Return whether the query is a paste or prose."""
        return get_query_type(self.candidates.query.paste)

    @property
    def url_hashes(self) -> IntArray:
        """Return the URL hash of each candidate."""
        url_hashes: IntArray = self.candidates.index.metadata.records["address"][self.candidates.doc_indexes]
        return url_hashes

    @property
    def labels(self) -> dict[int, bool]:
        """Return a positive label for each relevant URL of the query, by URL hash."""
        return {hash_url(url): True for url in self.query.relevant}

    def build_ranking_example(self, weight: float = 1.0) -> RankingExample:
        """Return the candidates as a ranking example with the sample weight `weight`."""
        is_relevant = np.isin(self.url_hashes, [hash_url(url) for url in self.query.relevant])
        return RankingExample(self.candidates.features, is_relevant, weight)

    def rank_candidates(self, ranker: Ranker) -> Outcome:
        """Return the outcome of `ranker` alone. The URL of an irrelevant candidate is an empty string."""
        relevant_urls_by_hash = {hash_url(url): url for url in self.query.relevant}
        scores = ranker.score_candidates(self.candidates.features)
        top_url_hashes = self.url_hashes[np.argsort(-scores)[:MAX_RANK]]
        urls = tuple(relevant_urls_by_hash.get(url_hash, "") for url_hash in top_url_hashes.tolist())
        return Outcome(self.query, urls, 0.0)

    def build_classifier_examples(
        self,
        ranker: Ranker,
        labels: Mapping[int, bool],
        default_label: bool | None,
        rank_weights: Sequence[float] = RANK_WEIGHTS,
    ) -> Iterator[tuple[str, ClassifierExample]]:
        """Yield a classifier name and an example for each classifier of each top candidate of `ranker`.

        `rank_weights` has the sample weight of each rank to include. `labels` is keyed by URL hash. A
        candidate that is not in `labels` gets `default_label`, or is skipped if that is None.
        """
        scores = ranker.score_candidates(self.candidates.features)
        extractor = MatchFeatureExtractor(self.candidates, scores)
        url_hashes = self.url_hashes
        for candidate_index, weight in zip(np.argsort(-scores), rank_weights, strict=False):
            is_same_problem = labels.get(url_hashes[candidate_index], default_label)
            if is_same_problem is None:
                continue
            match_features = extractor.extract_features(candidate_index)
            example = ClassifierExample(match_features.features, is_same_problem, weight)
            for classifier_type in match_features.classifier_types:
                yield get_classifier_name(self.query_type, classifier_type), example


def retrieve_queries(queries: Sequence[LabelledQuery], index: ScopedIndex) -> list[RetrievedQuery]:
    """Return each of `queries` with its candidates from `index`. A query without candidates is omitted."""
    return [
        RetrievedQuery(query, candidates)
        for query in queries
        if (candidates := search_candidates(parse_paste(query.text), index))
    ]


def exclude_relevant_entries(query: LabelledQuery, index: ScopedIndex) -> ScopedIndex:
    """Return `index` without the entries that are relevant to `query`."""
    is_relevant = np.isin(index.metadata.records["address"], [hash_url(url) for url in query.relevant])
    return ScopedIndex(index.snapshot, index.scope_mask & ~is_relevant, is_restricted=True)


def sample_small_index(
    retrieved_query: RetrievedQuery, labels: Mapping[int, bool], rng: np.random.Generator
) -> ScopedIndex:
    """Return a few random entries of the index of `retrieved_query`, to simulate a new knowledge base.

    One URL hash is drawn from `labels`. If it belongs to a candidate, that candidate is included with
    probability _LABELLED_CANDIDATE_PROBABILITY.
    """
    candidates = retrieved_query.candidates
    entry_count = len(candidates.index.metadata)
    sampled_url_hashes = rng.permutation(np.array(list(labels), np.int64))[:1]
    sample_size = rng.integers(1, _MAX_RANDOM_ENTRY_COUNT + 1)
    scope_mask = np.zeros(entry_count, bool)
    scope_mask[rng.integers(entry_count, size=sample_size)] = True
    labelled_doc_indexes = candidates.doc_indexes[np.isin(retrieved_query.url_hashes, sampled_url_hashes)]
    scope_mask[labelled_doc_indexes] = rng.random() < _LABELLED_CANDIDATE_PROBABILITY
    return ScopedIndex(candidates.index.snapshot, scope_mask, is_restricted=True)
