"""Feature extraction for the match classifiers, which estimate whether a candidate is the query's problem.

Feature names are keys in weights.json and in tuned weights, so they cannot be renamed. In them, "your" means
the query, "their" the entry, and "lead" a primary line.
"""

from dataclasses import dataclass
from math import log, log1p
from typing import Self

import numpy as np
from numpy.typing import NDArray

from indexer.search.metadata_table import CASE_KIND, ENTRY_KINDS, THREAD_KIND
from indexer.search.term_vector import TITLE_LINE
from service.matching.alignment import (
    EMPTY_ALIGNMENT,
    FULL_COVERAGE_THRESHOLD,
    LineAlignment,
    align_lines,
    find_primary_alignment,
)
from service.matching.classifier import CONTRADICTION_FEATURE, ClassifierType
from service.matching.contradictions import is_contradicted
from service.ranking.candidates import CandidateSet
from service.ranking.overlap import EPSILON
from service.ranking.query import FloatArray

# The embedding similarity that unrelated texts from the same domain reach.
BASELINE_SIMILARITY = 0.35
# A query line whose cosine with every line of the entry is below this is unmatched.
UNMATCHED_LINE_COSINE_THRESHOLD = 0.2
# An unmatched cause whose weight exceeds the matched line's by more than this is the query's actual problem.
UNMATCHED_CAUSE_MARGIN_THRESHOLD = 0.1
# Another candidate is similar if its cosine with the matched query line reaches both the absolute threshold
# and the given fraction of this candidate's cosine.
SIMILAR_CANDIDATE_COSINE_THRESHOLD = 0.3
SIMILAR_CANDIDATE_COSINE_RATIO_THRESHOLD = 0.85
# A linear map from embedding similarity to match strength: 0.3 becomes 0, and 0.8 becomes 1.
SIMILARITY_STRENGTH_SLOPE = 2
SIMILARITY_STRENGTH_OFFSET = 0.6
MAX_SHARED_WEIGHT = 12
# Divisors that bring logarithmic features to roughly the range from 0 to 1.
SURPRISAL_SCALE = 4
ENTROPY_SCALE = 4
SAME_LINE_SCALE = 2

# One thread classifier was fitted on up to 100 entries, and the other on thousands. Between these limits
# both are applied.
MAX_SMALL_CORPUS_THREADS = 100
MIN_LARGE_CORPUS_THREADS = 1000

# The features of service/ranking/features.py that the classifiers also use.
SHARED_RANKER_FEATURES = (
    "similarity",
    "word_cosine",
    "all_words_in_anywhere",
    "all_pairs_in_anywhere",
    "errors_pairs_in_report",
    "lead_words_in_anywhere",
    "lead_pairs_in_anywhere",
    "opening_words_in_title",
    "frames_in_anywhere",
    "title_held",
    "lead_in_paste",
    "lead_by_lead",
    "lines_matched",
)
# The names that `MatchFeatureExtractor.extract_features` returns. Weights are validated against them.
MATCH_FEATURE_NAMES = frozenset(
    (
        *SHARED_RANKER_FEATURES,
        *("agreement", "their_lead_agrees", "your_lead_agrees", "their_lead_is_whole"),
        *("their_share", "your_share", "same_line", "shared_weight", "other_name", "renamed"),
        *("only_a_wrapper", "lesser_line", "outweighed"),
        *("rank_share", "alone", "outranked", "scattered", "rivals", "similarity_margin"),
        *(CONTRADICTION_FEATURE, "shows_symptom", "quoted"),
    )
)


@dataclass(frozen=True, slots=True)
class MatchFeatures:
    """The classifier input for one candidate, and the line alignments that it was computed from."""

    # Sorted best first.
    alignments: list[LineAlignment]
    features: dict[str, float]
    # The classifiers to apply. The confidence is the lowest of their probabilities.
    classifier_types: tuple[ClassifierType, ...]


@dataclass(frozen=True, slots=True)
class ScoreDistribution:
    """Statistics of the ranker scores and embedding similarities of the candidates of one entry kind."""

    # Selects the candidates of this kind.
    mask: NDArray[np.bool_]
    # The softmax of their ranker scores, with 0 for candidates of other kinds.
    probabilities: FloatArray
    entropy: float
    highest_similarity: float
    # 0 if there is only one candidate of this kind.
    second_highest_similarity: float

    @classmethod
    def from_scores(cls, scores: FloatArray, similarities: FloatArray, mask: NDArray[np.bool_]) -> Self:
        """Summarize the `scores` and `similarities` that `mask` selects. It must select at least one."""
        exponentials = np.exp(np.where(mask, scores - scores[mask].max(), -np.inf))
        probabilities = exponentials / exponentials.sum()
        entropy = float(-probabilities @ np.log(probabilities + EPSILON))
        sorted_similarities = np.sort(similarities[mask])
        second_highest = float(sorted_similarities[-2]) if len(sorted_similarities) > 1 else 0.0
        return cls(mask, probabilities, entropy, float(sorted_similarities[-1]), second_highest)


class MatchFeatureExtractor:
    """Extracts classifier features for the `candidates` of one query, given their ranker `scores`.

    A candidate is compared only with candidates of the same kind, so a manual that quotes a message does not
    lower the confidence of the case for that message.
    """

    def __init__(self, candidates: CandidateSet, scores: FloatArray) -> None:
        self._candidates = candidates
        self._query = candidates.query
        # For each candidate and query line, the highest cosine with any line of the candidate.
        self._line_cosines = candidates.line_overlap.compute_candidate_maxima(candidates.line_overlap.cosines)
        self._kinds = candidates.kinds.tolist()
        similarities = candidates.features["similarity"]
        self._distributions_by_kind = {
            kind: ScoreDistribution.from_scores(scores, similarities, candidates.kinds == kind)
            for kind in set(self._kinds)
        }

    def extract_features(self, candidate_index: int) -> MatchFeatures:
        """Return the features of candidate `candidate_index`, and the classifiers that apply to it."""
        kind = self._kinds[candidate_index]
        alignments = align_lines(self._candidates, candidate_index)
        best_alignment = alignments[0] if alignments else EMPTY_ALIGNMENT
        similar_candidate_count = self._count_similar_candidates(candidate_index, best_alignment)

        features = self._get_ranker_features(candidate_index)
        features |= self._compute_agreement_features(alignments, best_alignment)
        features |= self._compute_query_line_features(candidate_index, best_alignment)
        # A full token-level match of a primary line also counts as the query containing that line.
        features["lead_in_paste"] = max(features["lead_in_paste"], features["their_lead_is_whole"])

        # The author of a case or manual marks the variable parts of a message with wildcards. For a thread,
        # the only sign that a name varies is that other threads have the same message.
        has_contradiction = is_contradicted(
            self._query,
            self._candidates.term_vectors[candidate_index],
            alignments,
            allow_name_variation=kind == THREAD_KIND and similar_candidate_count > 0,
        )
        is_unreliable = has_contradiction or features["outweighed"] > UNMATCHED_CAUSE_MARGIN_THRESHOLD
        # 1 if a contradiction rule applies, which also caps the confidence.
        features[CONTRADICTION_FEATURE] = float(has_contradiction)
        # "their_lead_is_whole", unless there is a contradiction or a more important unmatched cause.
        features["shows_symptom"] = 0.0 if is_unreliable else features["their_lead_is_whole"]
        features |= self._compute_competition_features(
            candidate_index, best_alignment, similar_candidate_count, features
        )
        # How specifically this candidate, and no other of its kind, quotes the matched query line in full.
        is_unique_match = not is_unreliable and similar_candidate_count == 0
        features["quoted"] = self._compute_quote_score(best_alignment) if is_unique_match else 0.0
        return MatchFeatures(alignments, features, self._select_classifiers(kind))

    def _get_ranker_features(self, candidate_index: int) -> dict[str, float]:
        """Return the values of SHARED_RANKER_FEATURES for candidate `candidate_index`."""
        ranker_features = self._candidates.features
        features = {name: float(ranker_features[name][candidate_index]) for name in SHARED_RANKER_FEATURES}
        if self._kinds[candidate_index] == CASE_KIND:
            # A case's title is a paraphrase, and a case rarely has a stack trace, so neither is informative.
            features["title_held"] = 0.0
            features["frames_in_anywhere"] = 0.0
        return features

    def _compute_agreement_features(
        self, alignments: list[LineAlignment], best_alignment: LineAlignment
    ) -> dict[str, float]:
        """Return the features that measure the token overlap in `alignments`."""
        primary_alignment = find_primary_alignment(alignments)
        primary_line_index = self._query.primary_line_index
        query_primary_agreement = max(
            (
                alignment.agreement
                for alignment in alignments
                if alignment.query_line_index == primary_line_index
            ),
            default=0,
        )
        comparison = best_alignment.comparison
        log_shared_weight = log1p(min(comparison.shared_weight, MAX_SHARED_WEIGHT))
        is_same_line = best_alignment.is_full_match and comparison.query_coverage >= FULL_COVERAGE_THRESHOLD
        return {
            # The agreement of the best alignment.
            "agreement": best_alignment.agreement,
            # The highest agreement of a primary line of the entry.
            "their_lead_agrees": primary_alignment.agreement,
            # The highest agreement of the primary line of the query.
            "your_lead_agrees": query_primary_agreement,
            # The specificity of the entry's best primary line, if the query matches it in full.
            "their_lead_is_whole": primary_alignment.specificity if primary_alignment.is_full_match else 0.0,
            # The coverage of the entry line, and of the query line, in the best alignment.
            "their_share": comparison.entry_coverage,
            "your_share": comparison.query_coverage,
            # "shared_weight", scaled, if the two lines of the best alignment cover each other.
            "same_line": log_shared_weight / SAME_LINE_SCALE if is_same_line else 0.0,
            # The logarithm of the weight of the shared tokens in the best alignment.
            "shared_weight": log_shared_weight,
            # 1 if the lines of the best alignment have conflicting names.
            "other_name": float(comparison.has_name_conflict),
            # 1 if the entry's best primary line is the query's message with a different name in it.
            "renamed": float(primary_alignment.has_substituted_name),
        }

    def _compute_query_line_features(
        self, candidate_index: int, best_alignment: LineAlignment
    ) -> dict[str, float]:
        """Return the features that measure whether the query line of `best_alignment` is the actual error."""
        matched_line = self._query.lines[best_alignment.query_line_index]
        cosines = self._line_cosines[candidate_index].tolist()
        unmatched_cause_weights = [
            line.weight
            for line, cosine in zip(self._query.lines, cosines, strict=True)
            if line.role == "cause" and line is not matched_line and cosine < UNMATCHED_LINE_COSINE_THRESHOLD
        ]
        return {
            # 1 if the matched query line only reports that another error occurred.
            "only_a_wrapper": float(matched_line.role == "wrapper"),
            # How far the weight of the matched query line is below that of the primary line.
            "lesser_line": 1 - float(self._query.line_weights[best_alignment.query_line_index]),
            # How far the highest weight of an unmatched cause exceeds that of the matched line.
            "outweighed": max(0.0, max(unmatched_cause_weights, default=0.0) - matched_line.weight),
        }

    def _compute_competition_features(
        self,
        candidate_index: int,
        best_alignment: LineAlignment,
        similar_candidate_count: int,
        features: dict[str, float],
    ) -> dict[str, float]:
        """Return the features that compare candidate `candidate_index` with the others of its kind.

        `features` must contain "similarity", "lines_matched" and "shows_symptom".
        """
        kind = self._kinds[candidate_index]
        distribution = self._distributions_by_kind[kind]
        probability = float(distribution.probabilities[candidate_index])
        surprisal = min(1.0, -log(probability + EPSILON) / SURPRISAL_SCALE)
        similarity = features["similarity"]
        # A high rank is weak evidence if no candidate is similar to the query, as in a small corpus.
        match_strength = max(
            best_alignment.agreement,
            features["lines_matched"],
            min(1, SIMILARITY_STRENGTH_SLOPE * similarity - SIMILARITY_STRENGTH_OFFSET),
        )
        # A case whose symptom matches in full is not penalized because another case also matches.
        penalty_exemption = features["shows_symptom"] if kind == CASE_KIND else 0.0
        if similarity >= distribution.highest_similarity:
            best_other_similarity = distribution.second_highest_similarity
        else:
            best_other_similarity = distribution.highest_similarity
        return {
            # The softmax probability of the ranker score, weighted by the strength of the match.
            "rank_share": probability * match_strength,
            # "rank_share", divided equally among this candidate and the similar ones.
            "alone": probability * match_strength / (1 + similar_candidate_count),
            # The negative log of the softmax probability: high if the ranker prefers other candidates.
            "outranked": surprisal * (1 - penalty_exemption),
            # The entropy of the softmax: high if the ranker prefers no candidate.
            "scattered": distribution.entropy / ENTROPY_SCALE,
            # The logarithm of the number of similar candidates.
            "rivals": log1p(similar_candidate_count),
            # The margin of the embedding similarity over every other candidate and over the baseline.
            "similarity_margin": similarity - max(best_other_similarity, BASELINE_SIMILARITY),
        }

    def _compute_quote_score(self, alignment: LineAlignment) -> float:
        """Return the squared specificity of `alignment` if its entry line contains its query line, else 0.

        Titles of entries and wrapper lines of the query always score 0.
        """
        if (
            self._query.lines[alignment.query_line_index].role == "wrapper"
            or alignment.entry_line_role == TITLE_LINE
        ):
            return 0.0
        if (
            alignment.comparison.query_coverage < FULL_COVERAGE_THRESHOLD
            or alignment.comparison.has_name_conflict
        ):
            return 0.0
        return alignment.specificity**2

    def _count_similar_candidates(self, candidate_index: int, alignment: LineAlignment) -> int:
        """Count the other candidates of this kind that match the query line of `alignment` about as well."""
        cosines = self._line_cosines[:, alignment.query_line_index]
        kind_mask = self._distributions_by_kind[self._kinds[candidate_index]].mask
        threshold = max(
            SIMILAR_CANDIDATE_COSINE_THRESHOLD,
            SIMILAR_CANDIDATE_COSINE_RATIO_THRESHOLD * cosines[candidate_index],
        )
        return max(0, int((cosines[kind_mask] >= threshold).sum()) - 1)

    def _select_classifiers(self, kind: int) -> tuple[ClassifierType, ...]:
        """Return the classifiers for an entry of `kind`. For a thread, they depend on the corpus size."""
        if kind != THREAD_KIND:
            return (ENTRY_KINDS[kind],)
        thread_count = self._candidates.index.thread_count
        if thread_count <= MAX_SMALL_CORPUS_THREADS:
            return ("thread",)
        if thread_count >= MIN_LARGE_CORPUS_THREADS:
            return ("large tracker",)
        return ("thread", "large tracker")
