"""Retrieval of the candidates for one query, together with their ranker features."""

from dataclasses import dataclass

from indexer.search.metadata_table import IntArray
from indexer.search.snapshot import ScopedIndex
from indexer.search.term_vector import TermVector
from kb.paste import Paste
from service.ranking.features import Features, compute_ranker_features
from service.ranking.overlap import LineOverlap, build_field_flag_matrix, compute_line_overlap
from service.ranking.query import AnalyzedQuery, analyze_query
from service.ranking.retrieval import find_candidate_indexes


@dataclass(frozen=True, slots=True)
class CandidateSet:
    """The candidates for `query`. A candidate index is an index into `doc_indexes` and the arrays below."""

    query: AnalyzedQuery
    index: ScopedIndex
    # Sorted and distinct.
    doc_indexes: IntArray
    term_vectors: list[TermVector]
    line_overlap: LineOverlap
    features: Features
    # Indexes into ENTRY_KINDS.
    kinds: IntArray


def retrieve_candidates(query: AnalyzedQuery, index: ScopedIndex) -> CandidateSet | None:
    """Return the candidates for `query` in `index`, or None if there are none or `query` has no terms."""
    if len(query.terms) == 0:
        return None
    doc_indexes = find_candidate_indexes(query, index)
    if len(doc_indexes) == 0:
        return None
    term_vectors = index.get_term_vectors(doc_indexes)
    line_overlap = compute_line_overlap(query, term_vectors, index)
    field_flags = build_field_flag_matrix(query, term_vectors)
    features = compute_ranker_features(query, index, doc_indexes, field_flags, line_overlap)
    kinds = index.metadata.records["kind"][doc_indexes]
    return CandidateSet(query, index, doc_indexes, term_vectors, line_overlap, features, kinds)


def search_candidates(paste: Paste, index: ScopedIndex) -> CandidateSet | None:
    """Analyze `paste`, and return its candidates in `index`, or None if there are none."""
    return retrieve_candidates(analyze_query(paste, index), index)
