"""First-stage hybrid retrieval: BM25 on three index fields, vector search, and the links of the top hits."""

import numpy as np
from numpy.typing import NDArray

from indexer.search.hashing import BIGRAM, IDENTIFIER, TERM_KIND_MASK, UNIGRAM, Terms
from indexer.search.metadata_table import IntArray
from indexer.search.snapshot import ScopedIndex
from service.ranking.query import AnalyzedQuery

MAX_HITS_PER_SEARCH = 25
# Cases are also searched separately, because a large manual or tracker would otherwise displace them.
MAX_CASE_HITS_PER_SEARCH = 8
# In a scope of up to this many entries, every entry is a candidate.
MAX_EXHAUSTIVE_ENTRIES = 3 * MAX_HITS_PER_SEARCH
# The links of this many top hits of each search are followed.
MAX_EXPANDED_HITS = 4
MAX_LINKED_CANDIDATES = 20

# A term is not searched if its document frequency exceeds both the count and the fraction of all entries.
# Such terms are the slowest to search and the least discriminative.
COMMON_TERM_COUNT_THRESHOLD = 100
COMMON_TERM_FRACTION_THRESHOLD = 0.08
# A term that occurs in only one entry is often an arbitrary name, so its IDF is multiplied by 0.8:
# base + slope * document frequency, at most 1.
RARE_TERM_FACTOR_BASE = 0.6
RARE_TERM_FACTOR_SLOPE = 0.2
# Divides the logarithm of a term's count in the query.
LOG_TERM_COUNT_SCALE = 4
# The salience of a term of the first line. A term of the primary line has 1.
FIRST_LINE_SALIENCE = 0.8
# Added to the salience of the term kinds that a field prefers, so they are searched outside key lines too.
PREFERRED_KIND_SALIENCE = 0.3
TITLE_BODY_BIGRAM_FACTOR = 0.7

# The number of query terms that are searched in each index field.
MAX_TITLE_ERRORS_TERMS = 40
MAX_TITLE_BODY_TERMS = 64
MAX_FULL_TEXT_TERMS = 40


def find_candidate_indexes(query: AnalyzedQuery, index: ScopedIndex) -> IntArray:
    """Return the sorted, distinct document indexes of the candidates for `query` in `index`."""
    if index.entry_count <= MAX_EXHAUSTIVE_ENTRIES:
        return np.flatnonzero(index.scope_mask)
    hit_lists = [*_search_by_terms(query, index), *_search_by_vector(query, index)]
    return np.unique(np.concatenate((*hit_lists, _find_linked_entries(hit_lists, index))))


def _search_by_terms(query: AnalyzedQuery, index: ScopedIndex) -> list[IntArray]:
    """Search each field of `index` for the best terms of `query`, and return the hits of each search."""
    term_kinds = query.terms & TERM_KIND_MASK
    term_weights = _compute_term_weights(query, len(index.metadata))
    salience = np.maximum(query.key_line_term_weights, FIRST_LINE_SALIENCE * query.first_line_term_mask)

    title_errors_weights = term_weights * (salience + PREFERRED_KIND_SALIENCE * (term_kinds == UNIGRAM))
    title_body_weights = (
        term_weights * (1 + salience) * np.where(term_kinds == BIGRAM, TITLE_BODY_BIGRAM_FACTOR, 1)
    )
    # The kinds from IDENTIFIER upwards are identifiers and stack frames.
    full_text_weights = term_weights * (salience + PREFERRED_KIND_SALIENCE * (term_kinds >= IDENTIFIER))

    title_errors_terms = _select_top_terms(query.terms, title_errors_weights, MAX_TITLE_ERRORS_TERMS)
    title_body_terms = _select_top_terms(query.terms, title_body_weights, MAX_TITLE_BODY_TERMS)
    full_text_terms = _select_top_terms(query.terms, full_text_weights, MAX_FULL_TEXT_TERMS)
    hit_lists = [
        index.search_terms("gist", title_errors_terms, MAX_HITS_PER_SEARCH),
        index.search_terms("report", title_body_terms, MAX_HITS_PER_SEARCH),
        index.search_terms("whole", full_text_terms, MAX_HITS_PER_SEARCH),
    ]
    if _has_cases_and_other_kinds(index):
        hit_lists.append(index.cases.search_terms("whole", full_text_terms, MAX_CASE_HITS_PER_SEARCH))
    return hit_lists


def _search_by_vector(query: AnalyzedQuery, index: ScopedIndex) -> list[IntArray]:
    """Search `index` for the vector of `query`, if it has one, and return the hits of each search."""
    if query.vector is None:
        return []
    hit_lists = [index.search_vector(query.vector, MAX_HITS_PER_SEARCH)]
    if _has_cases_and_other_kinds(index):
        hit_lists.append(index.cases.search_vector(query.vector, MAX_CASE_HITS_PER_SEARCH))
    return hit_lists


def _has_cases_and_other_kinds(index: ScopedIndex) -> bool:
    return 0 < index.cases.entry_count < index.entry_count


def _compute_term_weights(query: AnalyzedQuery, entry_count: int) -> NDArray[np.floating]:
    """Return a TF-IDF weight for each term of `query`, or 0 if it is unindexed or common in `entry_count`."""
    frequencies = query.document_frequencies
    rare_term_factors = np.minimum(1, RARE_TERM_FACTOR_BASE + RARE_TERM_FACTOR_SLOPE * frequencies)
    weights = query.idf * rare_term_factors * (1 + np.log(query.term_counts) / LOG_TERM_COUNT_SCALE)
    max_frequency = max(COMMON_TERM_COUNT_THRESHOLD, COMMON_TERM_FRACTION_THRESHOLD * entry_count)
    return np.where((frequencies > 0) & (frequencies <= max_frequency), weights, 0)


def _select_top_terms(terms: Terms, weights: NDArray[np.floating], limit: int) -> Terms:
    """Return up to `limit` of `terms` with the highest positive `weights`."""
    top_indexes = np.argsort(-weights, kind="stable")[:limit]
    top_terms: Terms = terms[top_indexes[weights[top_indexes] > 0]]
    return top_terms


def _find_linked_entries(hit_lists: list[IntArray], index: ScopedIndex) -> IntArray:
    """Return the most cited of the entries in `index` that the top hits of `hit_lists` link to."""
    linked = index.find_link_targets(np.concatenate([hits[:MAX_EXPANDED_HITS] for hits in hit_lists]))
    return linked[np.argsort(-index.citation_counts[linked], kind="stable")[:MAX_LINKED_CANDIDATES]]
