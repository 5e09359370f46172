"""Feature extraction for the ranker. Features are normalized, so they do not depend on the corpus size.

Feature names are keys in weights.json and in tuned weights, so they cannot be renamed. In them, "word" means
a unigram, "pair" a bigram, "lead" a primary line, "opening" the query's first line, and "paste" the query.
"""

import numpy as np

from indexer.search.hashing import BIGRAM, IDENTIFIER, STACK_FRAME, TERM_KIND_MASK, UNIGRAM, Terms
from indexer.search.metadata_table import ENTRY_STATUSES, THREAD_KIND, IntArray, compute_sublinear_tf
from indexer.search.snapshot import ScopedIndex
from indexer.search.term_vector import (
    BODY_FLAG,
    FULL_TEXT_COUNT_SHIFT,
    MAX_TERM_COUNT,
    PRIMARY_LINE,
    REPLY_ERROR_FLAG,
    REPLY_FLAG,
    REPLY_LINE,
    SYMPTOM_FLAG,
    TITLE_BODY_COUNT_SHIFT,
    TITLE_FLAG,
    TITLE_LINE,
)
from service.ranking.overlap import EPSILON, LineOverlap
from service.ranking.query import AnalyzedQuery, FloatArray

# For each feature name, one value for each candidate.
Features = dict[str, FloatArray]

# The parts of an entry, by their suffix in the names of the coverage features.
FIELD_MASKS = {
    "anywhere": TITLE_FLAG | BODY_FLAG | SYMPTOM_FLAG | REPLY_ERROR_FLAG | REPLY_FLAG,
    # Everything except the replies.
    "report": TITLE_FLAG | BODY_FLAG | SYMPTOM_FLAG,
    # The title and the error lines.
    "gist": TITLE_FLAG | SYMPTOM_FLAG | REPLY_ERROR_FLAG,
    "title": TITLE_FLAG,
}

# Added to the total weight of a group of query terms, so that matching a group of one common term scores
# less than matching a full line.
GROUP_WEIGHT_SMOOTHING = 0.25
# BM25 saturates a count with k1 * (1 - b) + k1 * b * relative length. These are k1 = 1.2 and b = 0.75.
BM25_BASE_SATURATION = 0.3
BM25_LENGTH_SATURATION = 0.9
# Cases and manuals have no participants or citations, so they get the values of an active thread.
NON_THREAD_PARTICIPANT_COUNT = 4
NON_THREAD_CITATION_COUNT = 1
# A link is weighted by a power of "closeness", so that only links of the closest candidates count.
LINK_WEIGHT_EXPONENT = 4
# Divides the logarithm of an entry's term count, to bring it near the range of the other features.
LOG_SIZE_SCALE = 4
# The most predictive text features, which "closeness" combines.
CLOSENESS_FEATURES = (
    "word_cosine",
    "pair_cosine",
    "errors_pairs_in_report",
    "title_held",
    "projected_similarity",
)

_TERM_GROUP_NAMES = (
    *(f"{part}_{kind}" for part in ("all", "errors", "lead", "opening") for kind in ("words", "pairs")),
    "marks",
    "frames",
)
_LEXICAL_MEASURE_NAMES = ("cosine", "bm25", "bm25_flat", "bm25_opening")
# The names that `compute_ranker_features` returns. Weights are validated against them.
RANKER_FEATURE_NAMES = frozenset(
    (
        *(f"{group}_in_{field}" for field in FIELD_MASKS for group in _TERM_GROUP_NAMES),
        *(f"{kind}_{measure}" for kind in ("word", "pair") for measure in _LEXICAL_MEASURE_NAMES),
        *("title_in_paste", "title_held", "title_by_line", "title_by_opening"),
        *("lead_in_paste", "lead_held", "lead_by_lead"),
        *("symptom_held", "symptom_by_line", "reply_by_line", "lines_matched", "other_symptom"),
        *("similarity", "projected_similarity", "closeness"),
        *("people", "citations", "cited_by_close", "cites_close"),
        *("is_duplicate", "is_unresolved", "report_size", "entry_size"),
    )
)


def compute_ranker_features(
    query: AnalyzedQuery,
    index: ScopedIndex,
    doc_indexes: IntArray,
    field_flags: Terms,
    line_overlap: LineOverlap,
) -> Features:
    """Return every ranker feature of the candidates `doc_indexes` for `query`.

    `field_flags` has a row for each candidate and a column for each query term.
    """
    text_features = (
        compute_coverage_features(query, field_flags)
        | compute_lexical_features(query, field_flags, index, doc_indexes)
        | compute_alignment_features(query, line_overlap)
        | compute_dense_features(query, index, doc_indexes)
    )
    closeness = _compute_closeness(text_features)
    authority_features = compute_authority_features(index, doc_indexes, closeness)
    return text_features | {"closeness": closeness} | authority_features


def compute_coverage_features(query: AnalyzedQuery, field_flags: Terms) -> Features:
    """Return the fraction of each group of terms of `query`, by squared IDF, in each part of a candidate.

    A feature is named `<group>_in_<part>`, where the part is a key of FIELD_MASKS.
    """
    term_kinds = query.terms & TERM_KIND_MASK
    term_weights = query.idf**2
    weights_by_query_part = {
        # The whole text.
        "all": term_weights,
        # The key lines, each with its line weight.
        "errors": term_weights * query.key_line_term_weights,
        # The primary line.
        "lead": term_weights * query.line_term_mask[query.primary_line_index],
        # The first line.
        "opening": term_weights * query.first_line_term_mask,
    }
    weights_by_group = {
        f"{part_name}_{kind_name}": part_weights * (term_kinds == kind)
        for part_name, part_weights in weights_by_query_part.items()
        for kind_name, kind in (("words", UNIGRAM), ("pairs", BIGRAM))
    }
    weights_by_group["marks"] = term_weights * (term_kinds == IDENTIFIER)
    weights_by_group["frames"] = term_weights * (term_kinds == STACK_FRAME)
    group_weights = np.array(list(weights_by_group.values()))
    group_weights /= group_weights.sum(axis=1, keepdims=True) + GROUP_WEIGHT_SMOOTHING

    features = {}
    for field_name, field_mask in FIELD_MASKS.items():
        coverages = group_weights @ (field_flags & field_mask > 0).T.astype(np.float32)
        for group_name, coverage in zip(weights_by_group, coverages, strict=True):
            features[f"{group_name}_in_{field_name}"] = coverage
    return features


def compute_lexical_features(
    query: AnalyzedQuery, field_flags: Terms, index: ScopedIndex, doc_indexes: IntArray
) -> Features:
    """Return the TF-IDF cosine and BM25 scores of the candidates `doc_indexes`, for unigrams and bigrams."""
    metadata = index.metadata.records[doc_indexes]
    term_kinds = query.terms & TERM_KIND_MASK
    title_body_tf = compute_sublinear_tf(field_flags >> TITLE_BODY_COUNT_SHIFT & MAX_TERM_COUNT)
    full_text_counts = (field_flags >> FULL_TEXT_COUNT_SHIFT).astype(np.float32)
    saturation = (
        BM25_BASE_SATURATION
        + BM25_LENGTH_SATURATION * metadata["entry_size"] / index.metadata.mean_term_count
    )
    bm25_tf = full_text_counts / (full_text_counts + saturation[:, None].astype(np.float32))
    term_weights = (1 + np.log(query.term_counts)) * query.idf**2 * (query.document_frequencies > 0)

    features: Features = {}
    for kind_name, kind in (("word", UNIGRAM), ("pair", BIGRAM)):
        weights = term_weights * (term_kinds == kind)
        linear_idf_weights = weights / (query.idf + EPSILON)
        first_line_weights = query.idf * query.first_line_term_mask * (term_kinds == kind)
        norm_products = metadata[f"{kind_name}_norm"] * (np.linalg.norm(weights) + EPSILON)
        features |= {
            # The cosine with the title and body, which is unaffected by the length of a thread's discussion.
            f"{kind_name}_cosine": title_body_tf @ weights / norm_products,
            # BM25 of the full text, with squared IDF, as a fraction of the highest possible score.
            f"{kind_name}_bm25": bm25_tf @ weights / (weights.sum() + EPSILON),
            # The same with linear IDF.
            f"{kind_name}_bm25_flat": bm25_tf @ linear_idf_weights / (linear_idf_weights.sum() + EPSILON),
            # The same with linear IDF, for the query's first line only.
            f"{kind_name}_bm25_opening": (
                bm25_tf @ first_line_weights / (first_line_weights.sum() + GROUP_WEIGHT_SMOOTHING)
            ),
        }
    return features


def compute_alignment_features(query: AnalyzedQuery, overlap: LineOverlap) -> Features:
    """Return the features that measure the `overlap` of `query` with single lines of each candidate.

    A name starts with the role of the entry line. If several lines have that role, the best one counts.
    The suffix is the measure:

    - `in_paste`: the fraction of the line's weight that occurs in the query.
    - `held`: that fraction times the logarithm of the absolute weight, which favours specific lines.
    - `by_line`: the highest cosine with a key line, multiplied by that line's weight.
    - `by_lead`, `by_opening`: the cosine with the query's primary line, or with its first line.
    """
    title_rows = overlap.start_rows
    is_primary = overlap.roles == PRIMARY_LINE
    is_reply = overlap.roles == REPLY_LINE
    is_symptom = (overlap.roles != TITLE_LINE) & ~is_reply
    weighted_coverage = overlap.coverage * np.log1p(overlap.covered_weights)
    key_line_cosines = (overlap.cosines * query.line_weights).max(axis=1)
    primary_line_cosines = overlap.cosines[:, query.primary_line_index]
    cosines_by_key_line = overlap.compute_candidate_maxima(overlap.cosines)
    has_primary_line = overlap.compute_candidate_maxima(is_primary.astype(np.float32))
    symptom_coverage = overlap.compute_candidate_maxima(overlap.coverage * is_symptom)
    return {
        "title_in_paste": overlap.coverage[title_rows],
        "title_held": weighted_coverage[title_rows],
        "title_by_line": key_line_cosines[title_rows],
        "title_by_opening": overlap.first_line_cosines[title_rows],
        "lead_in_paste": overlap.compute_candidate_maxima(overlap.coverage * is_primary),
        "lead_held": overlap.compute_candidate_maxima(weighted_coverage * is_primary),
        "lead_by_lead": overlap.compute_candidate_maxima(primary_line_cosines * is_primary),
        "symptom_held": overlap.compute_candidate_maxima(weighted_coverage * is_symptom),
        "symptom_by_line": overlap.compute_candidate_maxima(key_line_cosines * is_symptom),
        "reply_by_line": overlap.compute_candidate_maxima(key_line_cosines * is_reply),
        # The weighted mean, over the key lines, of the highest cosine with any line of the candidate.
        "lines_matched": cosines_by_key_line @ query.line_weights / query.line_weights.sum(),
        # High if the candidate has symptoms, and the query contains none of them.
        "other_symptom": has_primary_line * (1 - symptom_coverage),
    }


def compute_dense_features(query: AnalyzedQuery, index: ScopedIndex, doc_indexes: IntArray) -> Features:
    """Return the raw and the projected cosine of the vector of `query` with the candidates `doc_indexes`."""
    if query.vector is None:
        return dict.fromkeys(("similarity", "projected_similarity"), np.zeros(len(doc_indexes), np.float32))
    raw, projected = index.compute_similarities(query.vector, doc_indexes)
    return {"similarity": _fill_with_mean(raw), "projected_similarity": _fill_with_mean(projected)}


def _fill_with_mean(similarities: FloatArray) -> FloatArray:
    """Replace each NaN in `similarities`, which marks an entry that is not yet embedded, with their mean."""
    computed = similarities[~np.isnan(similarities)]
    return np.nan_to_num(similarities, nan=computed.mean() if len(computed) else 0)


def _compute_closeness(text_features: Features) -> FloatArray:
    """Return the sum of the max-normalized CLOSENESS_FEATURES, scaled so that the best candidate has 1."""
    normalized_values = [
        text_features[name].clip(min=0) / (text_features[name].max().clip(min=0) + EPSILON)
        for name in CLOSENESS_FEATURES
    ]
    closeness: FloatArray = np.sum(normalized_values, axis=0)
    closeness /= closeness.max() + EPSILON
    return closeness


def compute_authority_features(index: ScopedIndex, doc_indexes: IntArray, closeness: FloatArray) -> Features:
    """Return the features of the candidates `doc_indexes` that come from their metadata and links.

    A link between two candidates is weighted by the `closeness` of the candidate at its other end.
    """
    metadata = index.metadata.records[doc_indexes]
    is_thread = metadata["kind"] == THREAD_KIND
    is_unresolved = is_thread & (metadata["status"] == ENTRY_STATUSES.index("unresolved"))
    citation_counts = np.where(is_thread, index.citation_counts[doc_indexes], NON_THREAD_CITATION_COUNT)
    link_sources, link_targets = index.find_edges_among(doc_indexes)
    link_weights = closeness**LINK_WEIGHT_EXPONENT
    return {
        # The logarithm of the number of distinct authors.
        "people": np.log(np.where(is_thread, metadata["people"], NON_THREAD_PARTICIPANT_COUNT)),
        # The logarithm of the number of entries in scope that link to the candidate.
        "citations": np.log1p(citation_counts),
        # The logarithm of the weight of the links from, and to, other candidates.
        "cited_by_close": np.log1p(np.bincount(link_targets, link_weights[link_sources], len(doc_indexes))),
        "cites_close": np.log1p(np.bincount(link_sources, link_weights[link_targets], len(doc_indexes))),
        "is_duplicate": (metadata["original"] != 0).astype(np.float32),
        "is_unresolved": is_unresolved.astype(np.float32),
        # The logarithm of the number of terms in the title and body, and in the full text.
        "report_size": np.log1p(metadata["report_size"]) / LOG_SIZE_SCALE,
        "entry_size": np.log1p(metadata["entry_size"]) / LOG_SIZE_SCALE,
    }
