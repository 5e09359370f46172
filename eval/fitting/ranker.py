"""Fit a linear ranker with a listwise softmax loss that rewards ranking any relevant candidate first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from service.ranking.features import Features
from service.ranking.ranker import Ranker, build_ranker_inputs

Float64Array = NDArray[np.float64]

# A few hundred queries underdetermine more than a hundred weights, so these are regularized toward a prior.
L2_PENALTY = 0.2
# All other features have non-negative weights, so more overlap with the query never lowers a score.
UNCONSTRAINED_FEATURES = {"other_symptom", "is_duplicate", "is_unresolved", "report_size", "entry_size"}

# Added to the standard deviation of each input, so that a nearly constant input is not amplified.
_STD_SMOOTHING = 0.02
# Keeps the loss finite when the exponential of every relevant candidate's score underflows.
_SOFTMAX_EPSILON = 1e-30
_WEIGHT_DECIMALS = 4


@dataclass(frozen=True, slots=True)
class RankingExample:
    """The features of one query's candidates, a mask of the relevant ones, and the query's sample weight."""

    features: Features
    relevant: NDArray[np.bool_]
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class _ListwiseObjective:
    """The negative log probability of each query's relevant candidates, plus an L2 penalty."""

    # One row for each candidate, with the candidates of all queries concatenated.
    inputs: NDArray[np.float32]
    is_relevant: NDArray[np.bool_]
    # One element for each query. An offset is the row of the query's first candidate.
    query_offsets: NDArray[np.int64]
    candidate_counts: NDArray[np.int64]
    sample_weights: Float64Array
    prior_coefficients: Float64Array
    penalty: float

    def compute_loss_and_gradient(self, coefficients: Float64Array) -> tuple[float, Float64Array]:
        """Return the loss and its gradient at `coefficients`."""
        scores = (self.inputs @ coefficients.astype(np.float32)).astype(np.float64)
        max_scores = np.maximum.reduceat(scores, self.query_offsets)
        exponentials = np.exp(scores - np.repeat(max_scores, self.candidate_counts)) + _SOFTMAX_EPSILON
        total_sums = np.add.reduceat(exponentials, self.query_offsets)
        relevant_sums = np.add.reduceat(exponentials * self.is_relevant, self.query_offsets)
        deviations = coefficients - self.prior_coefficients
        loss = (
            self.sample_weights @ np.log(total_sums / relevant_sums) + self.penalty * deviations @ deviations
        )

        total_factors = np.repeat(self.sample_weights / total_sums, self.candidate_counts)
        relevant_factors = np.repeat(self.sample_weights / relevant_sums, self.candidate_counts)
        score_gradient = exponentials * (total_factors - self.is_relevant * relevant_factors)
        gradient = score_gradient.astype(np.float32) @ self.inputs + 2 * self.penalty * deviations
        return loss, gradient


def fit_ranker(
    examples: Sequence[RankingExample],
    feature_names: list[str],
    prior: Ranker | None = None,
    penalty: float = L2_PENALTY,
) -> Ranker:
    """Return a ranker over `feature_names`, fitted on those `examples` that have a relevant candidate.

    `penalty` regularizes the weights toward those of `prior`, or toward zero if `prior` is None.
    """
    examples = [example for example in examples if example.relevant.any()]
    inputs = np.vstack([build_ranker_inputs(example.features, feature_names) for example in examples])
    is_relevant = np.concatenate([example.relevant for example in examples])
    candidate_counts = np.array([len(example.relevant) for example in examples])
    query_offsets = candidate_counts.cumsum() - candidate_counts
    sample_weights = np.array([example.weight for example in examples])
    sample_weights /= sample_weights.sum()

    # The softmax is invariant to a shift of one query's scores, so the inputs are centered per query.
    query_means = np.add.reduceat(inputs, query_offsets) / candidate_counts[:, None]
    standardized_inputs = inputs - np.repeat(query_means, candidate_counts, axis=0).astype(np.float32)
    scales = standardized_inputs.std(axis=0) + _STD_SMOOTHING
    standardized_inputs /= scales
    prior_coefficients = np.zeros(len(scales)) if prior is None else np.array(prior.linear) * scales
    objective = _ListwiseObjective(
        standardized_inputs,
        is_relevant,
        query_offsets,
        candidate_counts,
        sample_weights,
        prior_coefficients,
        penalty,
    )

    # Each feature has two inputs: its value, and its value relative to the maximum among the candidates.
    bounds = [(None if name in UNCONSTRAINED_FEATURES else 0, None) for name in feature_names] * 2
    result = minimize(
        objective.compute_loss_and_gradient, prior_coefficients, jac=True, method="L-BFGS-B", bounds=bounds
    )
    weights = result.x / scales
    return Ranker(features=feature_names, linear=weights.round(_WEIGHT_DECIMALS).tolist())
