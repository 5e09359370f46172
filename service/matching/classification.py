"""The classification stage: converts ranked groups of candidates into results with confidences."""

from collections.abc import Mapping, Sequence

from indexer.store.entries import StoredEntry
from service.matching.features import MatchFeatureExtractor
from service.matching.merging import merge_group_results, rerank_results
from service.matching.results import ScoredResult, find_matched_problem, select_matched_lines
from service.matching.weights import Weights
from service.models.entry_reader import EntryReader
from service.models.verdict import RELATED_THRESHOLD
from service.ranking.candidates import CandidateSet
from service.ranking.collapsing import DuplicateGroup
from service.ranking.query import FloatArray, get_query_type

# An entry whose "agreement" feature reaches this contains one of the query's messages. It is then at least
# `related`, even if its cause is different.
SAME_MESSAGE_AGREEMENT_THRESHOLD = 0.6


def classify_matches(
    candidates: CandidateSet,
    scores: FloatArray,
    groups: Sequence[DuplicateGroup],
    weights: Weights,
    entry_reader: EntryReader,
) -> list[ScoredResult]:
    """Return one result for each of `groups` that `entry_reader` still has, best first.

    `scores` are the ranker scores of `candidates`.
    """
    entries_by_doc_index = _load_entries(candidates, groups, entry_reader)
    classifier = _GroupClassifier(candidates, scores, weights, entries_by_doc_index)
    top_results = []
    other_results = []
    for group in groups:
        result = classifier.classify_group(group)
        if result is None:
            continue
        if group.is_rerank_candidate:
            top_results.append(result)
        else:
            other_results.append(result)
    return [*rerank_results(top_results), *other_results]


def _load_entries(
    candidates: CandidateSet, groups: Sequence[DuplicateGroup], entry_reader: EntryReader
) -> dict[int, StoredEntry]:
    """Return the representatives and members of `groups` that `entry_reader` has, by document index."""
    doc_indexes: set[int] = set()
    for group in groups:
        doc_indexes.add(group.representative)
        doc_indexes.update(candidates.doc_indexes[group.candidate_indexes].tolist())
    revision_ids = candidates.index.metadata.revision_ids[list(doc_indexes)].tolist()
    entries_by_revision_id = entry_reader.get_without_body(revision_ids)
    return {
        doc_index: entries_by_revision_id[revision_id]
        for doc_index, revision_id in zip(doc_indexes, revision_ids, strict=True)
        if revision_id in entries_by_revision_id
    }


class _GroupClassifier:
    """Applies the classifiers of `weights` to groups of the `candidates` of one query."""

    def __init__(
        self,
        candidates: CandidateSet,
        scores: FloatArray,
        weights: Weights,
        entries_by_doc_index: Mapping[int, StoredEntry],
    ) -> None:
        self._candidates = candidates
        self._weights = weights
        self._entries_by_doc_index = entries_by_doc_index
        self._feature_extractor = MatchFeatureExtractor(candidates, scores)

    def classify_group(self, group: DuplicateGroup) -> ScoredResult | None:
        """Return the result for `group`, or None if its representative or all its members are missing.

        Only the highest-ranked member and the representative are classified.
        """
        representative = self._entries_by_doc_index.get(group.representative)
        members = {
            candidate_index: stored
            for candidate_index in group.candidate_indexes
            if (stored := self._entries_by_doc_index.get(self._candidates.doc_indexes[candidate_index]))
        }
        if representative is None or not members:
            return None
        results = [
            self._classify_candidate(candidate_index, stored)
            for rank, (candidate_index, stored) in enumerate(members.items())
            if rank == 0 or stored is representative
        ]
        return merge_group_results(results, representative, [stored.entry.url for stored in members.values()])

    def _classify_candidate(self, candidate_index: int, stored: StoredEntry) -> ScoredResult:
        """Return the result for candidate `candidate_index`, whose entry is `stored`."""
        query = self._candidates.query
        extracted = self._feature_extractor.extract_features(candidate_index)
        confidence = self._weights.predict_confidence(
            get_query_type(query.paste), extracted.classifier_types, extracted.features
        )
        if extracted.features["agreement"] >= SAME_MESSAGE_AGREEMENT_THRESHOLD:
            confidence = max(confidence, RELATED_THRESHOLD)
        matched_lines = select_matched_lines(query, extracted.alignments)
        problem = find_matched_problem(stored.entry, matched_lines)
        return ScoredResult(stored, problem, confidence, matched_lines)
