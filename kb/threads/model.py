"""The linear model that scores fix candidates. docs/resolutions.md describes how its weights are fitted."""

import json
import math
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path

from kb.threads.feature_names import validate_feature_names
from kb.threads.features import CandidateFeatures

DEFAULT_WEIGHTS_PATH = Path(__file__).with_name("weights.json")
# The name of the feature whose value is the result of `score_terms`.
TERM_SCORE_FEATURE = "wording"
# Added to the term count before normalization, so that the terms of a very short post do not dominate.
_TERM_COUNT_SMOOTHING = 10


@dataclass(frozen=True, slots=True)
class ResolutionWeights:
    """The coefficients of the model. The field names are the keys of weights.json."""

    # Weights by feature name. Fitting omits rare features and zero weights, so a declared feature that is
    # absent has a weight of zero. An undeclared name raises ValueError.
    evidence: dict[str, float]
    # Weights by unigram or bigram. The vocabulary is open, so any other term has a weight of zero.
    terms: dict[str, float]

    def __post_init__(self) -> None:
        validate_feature_names(self.evidence.keys(), "the resolution weights")

    def score_terms(self, candidate: CandidateFeatures) -> float:
        """Return the sum of the weights of the terms of `candidate`, normalized by their number."""
        return sum(map(self.terms.get, candidate.terms, repeat(0.0))) * compute_term_value(candidate)

    def score_candidate(self, candidate: CandidateFeatures) -> float:
        """Return the log odds that `candidate` is the fix, relative to the thread having no fix."""
        feature_score = sum(
            self.evidence.get(name, 0.0) * value for name, value in candidate.features.items()
        )
        return feature_score + self.evidence.get(TERM_SCORE_FEATURE, 0.0) * self.score_terms(candidate)


def compute_term_value(candidate: CandidateFeatures) -> float:
    """Return the feature value of each term of `candidate`, which decreases with the number of terms."""
    return 1 / math.sqrt(len(candidate.terms) + _TERM_COUNT_SMOOTHING)


@cache
def load_default_weights() -> ResolutionWeights:
    """Load and cache the weights that are distributed with the package."""
    return ResolutionWeights(**json.loads(DEFAULT_WEIGHTS_PATH.read_text("utf-8")))
