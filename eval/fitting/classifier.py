"""Fit a match classifier: a logistic regression with sign-constrained weights and a probability ceiling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from eval.fitting.ranker import Float64Array
from service.matching.classifier import CONTRADICTION_FEATURE, MatchClassifier

# These features have non-positive weights, and all others non-negative weights. The sign constraints help
# the classifier generalize to pastes that differ from its training data.
NEGATIVE_FEATURES = {
    CONTRADICTION_FEATURE,
    "other_name",
    "only_a_wrapper",
    "lesser_line",
    "outweighed",
    "renamed",
    "outranked",
    "scattered",
    "rivals",
}
L2_PENALTY = 2.0
# The bounds of the fitted probability ceiling. A lower ceiling would leave no range of confidence between
# a probable match and a certain one.
MIN_CEILING = 0.85
MAX_CEILING = 0.999

_INITIAL_CEILING = 0.95
# A weight's penalty is proportional to its feature's variance. The minimum keeps the weight of a nearly
# constant feature regularized.
_MIN_FEATURE_STD = 0.15
_BIAS_PENALTY_FACTOR = 0.01
# Keeps the logarithms in the loss finite.
_PROBABILITY_EPSILON = 1e-9
_WEIGHT_DECIMALS = 3


@dataclass(frozen=True, slots=True)
class ClassifierExample:
    """The match features of one query and candidate, with their label and sample weight."""

    features: dict[str, float]
    is_same_problem: bool
    weight: float = 1.0

    def select_features(self, feature_names: Sequence[str]) -> ClassifierExample:
        """Return a copy of this example that has only the features in `feature_names`."""
        features = {name: self.features[name] for name in feature_names}
        return ClassifierExample(features, self.is_same_problem, self.weight)


@dataclass(frozen=True, slots=True)
class _LogisticObjective:
    """The weighted log loss of a classifier, plus an L2 penalty on the distance from its prior."""

    # One row for each example. The last column is 1, for the bias.
    inputs: Float64Array
    labels: Float64Array
    sample_weights: Float64Array
    prior_coefficients: Float64Array
    penalties: Float64Array

    def compute_loss_and_gradient(self, parameters: Float64Array) -> tuple[float, Float64Array]:
        """Return the loss and its gradient at `parameters`: the feature weights, the bias and the ceiling."""
        coefficients = parameters[:-1]
        ceiling = parameters[-1]
        sigmoids = expit(self.inputs @ coefficients).clip(_PROBABILITY_EPSILON, 1 - _PROBABILITY_EPSILON)
        probabilities = ceiling * sigmoids
        deviations = coefficients - self.prior_coefficients

        log_likelihoods = np.log(np.where(self.labels, probabilities, 1 - probabilities))
        loss = self.penalties @ deviations**2 - self.sample_weights @ log_likelihoods
        # The derivative of each example's loss with respect to the logarithm of its probability.
        residuals = self.sample_weights * (probabilities - self.labels) / (1 - probabilities)
        coefficient_gradient = (residuals * (1 - sigmoids)) @ self.inputs + 2 * self.penalties * deviations
        ceiling_gradient = residuals.sum() / ceiling
        return loss, np.append(coefficient_gradient, ceiling_gradient)


def fit_classifier(
    examples: Sequence[ClassifierExample], prior: MatchClassifier | None = None, penalty: float = L2_PENALTY
) -> MatchClassifier:
    """Return a classifier fitted on `examples`.

    `penalty` regularizes the weights toward those of `prior`, or toward zero if `prior` is None.
    """
    feature_names = list(examples[0].features)
    inputs = np.array([[*(example.features[name] for name in feature_names), 1] for example in examples])
    labels, sample_weights = np.array([(example.is_same_problem, example.weight) for example in examples]).T
    if prior is None:
        prior_coefficients = np.zeros(len(feature_names) + 1)
    else:
        prior_coefficients = np.array([*(prior.weights.get(name, 0) for name in feature_names), prior.bias])
    feature_variances = np.maximum(inputs[:, :-1].std(axis=0), _MIN_FEATURE_STD) ** 2
    penalties = penalty * np.append(feature_variances, _BIAS_PENALTY_FACTOR)
    objective = _LogisticObjective(inputs, labels, sample_weights, prior_coefficients, penalties)

    weight_bounds = [(None, 0) if name in NEGATIVE_FEATURES else (0, None) for name in feature_names]
    bias_bounds = (None, None)
    result = minimize(
        objective.compute_loss_and_gradient,
        np.append(prior_coefficients, _INITIAL_CEILING),
        jac=True,
        method="L-BFGS-B",
        bounds=[*weight_bounds, bias_bounds, (MIN_CEILING, MAX_CEILING)],
    )
    *weights, bias, ceiling = result.x.round(_WEIGHT_DECIMALS)
    nonzero_weights = {name: weight for name, weight in zip(feature_names, weights, strict=True) if weight}
    return MatchClassifier(weights=nonzero_weights, bias=bias, ceiling=ceiling)
