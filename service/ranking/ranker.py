"""The linear learning-to-rank model that orders the candidates of a query."""

import numpy as np
from pydantic import BaseModel

from service.ranking.features import Features
from service.ranking.query import FloatArray

# Each feature enters the model twice: as its raw value, and relative to the other candidates.
INPUTS_PER_FEATURE = 2
# Added to a feature's maximum, so that normalization does not amplify a feature that is near 0 everywhere.
NORMALIZATION_SMOOTHING = 0.05


class Ranker(BaseModel, frozen=True):
    """A linear model over the columns that `build_ranker_inputs` returns for `features`."""

    # The feature names.
    features: list[str]
    # One coefficient for each column.
    linear: list[float]

    def score_candidates(self, features: Features) -> FloatArray:
        """Return one score for each candidate in `features`. A higher score ranks first."""
        scores: FloatArray = build_ranker_inputs(features, self.features) @ np.array(self.linear, np.float32)
        return scores


def build_ranker_inputs(features: Features, names: list[str]) -> FloatArray:
    """Return a row for each candidate: its raw values of the features `names`, then the normalized ones.

    A value is normalized by its maximum over the candidates, which makes short and long queries comparable.
    """
    values = np.array([features[name] for name in names], np.float32).T
    return np.hstack((values, values / (np.abs(values).max(axis=0) + NORMALIZATION_SMOOTHING)))
