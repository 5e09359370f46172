"""The logistic model that estimates whether a candidate is the query's problem."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import BaseModel

from kb.entries import Kind
from service.ranking.query import QueryType

# The feature that is 1 if a contradiction rule applies, such as a different error code in the same message.
CONTRADICTION_FEATURE = "contradicted"
# This is below KNOWN_THRESHOLD, so no weights can give a contradicted match the verdict `known`.
MAX_CONTRADICTED_PROBABILITY = 0.5

# Each entry kind has a classifier, and threads have a second one. In a large tracker many threads contain
# each message, so the best predictor is whether the ranker clearly prefers one. Among few threads that is
# uninformative, and the text features must decide.
ClassifierType = Kind | Literal["large tracker"]


class MatchClassifier(BaseModel, frozen=True):
    """A logistic regression whose output is scaled by `ceiling`."""

    # The coefficients by feature name.
    weights: dict[str, float]
    bias: float
    # The highest possible probability. In a tracker, even an identical message can have another cause.
    ceiling: float = 1.0

    def predict_probability(self, features: Mapping[str, float]) -> float:
        """Return the probability that the candidate with `features` is the query's problem."""
        log_odds = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        probability = float(self.ceiling / (1 + np.exp(-log_odds)))
        return min(probability, MAX_CONTRADICTED_PROBABILITY if features[CONTRADICTION_FEATURE] else 1.0)


def get_classifier_name(query_type: QueryType, classifier_type: ClassifierType) -> str:
    """Return the key of the classifier for `query_type` and `classifier_type` in stored weights."""
    return f"{query_type} against {classifier_type}"
