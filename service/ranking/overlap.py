"""Vectorized term overlap between a query and its candidates, for whole entries and for single lines."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from indexer.search.hashing import Terms
from indexer.search.metadata_table import IntArray
from indexer.search.snapshot import ScopedIndex
from indexer.search.term_vector import TermVector
from service.ranking.query import AnalyzedQuery, FloatArray, compute_idf

# Added to denominators and to the arguments of logarithms, which may otherwise be 0.
EPSILON = 1e-6


@dataclass(frozen=True, slots=True)
class LineOverlap:
    """The overlap of the query with each line of each candidate, with terms weighted by squared IDF.

    `start_rows` has one element for each candidate. Every other array has one row for each line.
    """

    # The row of each candidate's title. The rows of its error lines follow.
    start_rows: IntArray
    roles: Terms
    # The fraction of the line's weight that occurs anywhere in the query.
    coverage: FloatArray
    # The absolute weight of those terms.
    covered_weights: FloatArray
    # The cosine similarity with each key line of the query, in one column each.
    cosines: FloatArray
    # The cosine similarity with the first line of the query.
    first_line_cosines: FloatArray

    def compute_candidate_maxima(self, line_values: FloatArray) -> FloatArray:
        """Return the maximum of `line_values`, which has one row for each line, over each candidate."""
        return np.maximum.reduceat(line_values, self.start_rows)


def build_field_flag_matrix(query: AnalyzedQuery, term_vectors: list[TermVector]) -> Terms:
    """Return a matrix of field flags, with a row for each of `term_vectors` and a column per `query` term.

    An element is 0 if the candidate does not contain the term.
    """
    terms = np.concatenate([term_vector.terms for term_vector in term_vectors])
    field_flags = np.concatenate([term_vector.field_flags for term_vector in term_vectors])
    end_offsets = np.cumsum([len(term_vector.terms) for term_vector in term_vectors])
    term_indexes, query_columns = _intersect_terms(terms, query.terms)
    candidate_indexes = end_offsets.searchsorted(term_indexes, "right")
    matrix = np.zeros((len(term_vectors), len(query.terms)), np.uint32)
    matrix[candidate_indexes, query_columns] = field_flags[term_indexes]
    return matrix


def compute_line_overlap(
    query: AnalyzedQuery, term_vectors: list[TermVector], index: ScopedIndex
) -> LineOverlap:
    """Return the overlap of `query` with every line in `term_vectors`, using the IDF values of `index`."""
    terms = np.concatenate([term_vector.line_terms for term_vector in term_vectors])
    terms_per_line = np.concatenate([term_vector.line_term_counts for term_vector in term_vectors])
    roles = np.concatenate([term_vector.line_roles for term_vector in term_vectors])
    lines_per_candidate = np.array([len(term_vector.lines) for term_vector in term_vectors])
    start_rows = lines_per_candidate.cumsum() - lines_per_candidate
    line_count = len(terms_per_line)
    term_rows = np.repeat(np.arange(line_count), terms_per_line)
    term_weights = compute_idf(index.get_document_frequencies(terms), len(index.metadata)) ** 2
    entry_line_weights = np.bincount(term_rows, term_weights, line_count).astype(np.float32) + EPSILON

    term_indexes, query_columns = _intersect_terms(terms, query.terms)
    shared_rows = term_rows[term_indexes]
    shared_weights = term_weights[term_indexes]
    covered_weights = np.bincount(shared_rows, shared_weights, line_count).astype(np.float32)
    coverage = covered_weights / entry_line_weights

    # One row for each key line of the query, then one for its first line.
    query_line_masks = np.vstack((query.line_term_mask, query.first_line_term_mask))
    query_line_weights = query_line_masks @ query.idf**2 + EPSILON
    dot_products = [
        np.bincount(shared_rows, shared_weights * mask[query_columns], line_count)
        for mask in query_line_masks
    ]
    norm_products = np.sqrt(np.outer(entry_line_weights, query_line_weights))
    cosines = (np.array(dot_products).T / norm_products).astype(np.float32)
    return LineOverlap(start_rows, roles, coverage, covered_weights, cosines[:, :-1], cosines[:, -1])


def _intersect_terms(entry_terms: Terms, query_terms: Terms) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the indexes of the common terms in `entry_terms` and in `query_terms`, which must be sorted."""
    query_indexes = query_terms.searchsorted(entry_terms).clip(max=len(query_terms) - 1)
    entry_indexes = np.flatnonzero(query_terms[query_indexes] == entry_terms)
    return entry_indexes, query_indexes[entry_indexes]
