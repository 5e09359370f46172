"""Aggregate query outcomes into metrics with confidence intervals, by system and query kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eval.scoring.metrics import compute_auc, compute_bootstrap_interval, compute_wilson_interval
from eval.scoring.runs import Outcome

# The name of the group that pools every query kind.
POOLED_KIND = "all"
_HIT_RATE_CUTOFFS = (1, 5, 10)


@dataclass(frozen=True, slots=True)
class Estimate:
    """A metric's value, 95% confidence interval and sample size. The field names are JSON output keys."""

    value: float
    low: float
    high: float
    n: int


# Keyed by system, then query kind, then metric name. A metric with an empty sample is omitted.
Scores = dict[str, dict[str, dict[str, Estimate]]]


def score_systems(outcomes_by_system: Mapping[str, Sequence[Outcome]]) -> Scores:
    """Return the metrics of each system in `outcomes_by_system`, by query kind."""
    return {system: score_kinds(outcomes) for system, outcomes in outcomes_by_system.items()}


def score_kinds(outcomes: Sequence[Outcome]) -> dict[str, dict[str, Estimate]]:
    """Return the metrics of `outcomes` for each query kind, and pooled if there are several kinds."""
    kinds = sorted({outcome.query.kind for outcome in outcomes})
    scores = {
        kind: score_outcomes([outcome for outcome in outcomes if outcome.query.kind == kind])
        for kind in kinds
    }
    if len(kinds) > 1:
        scores[POOLED_KIND] = score_outcomes(outcomes)
    return scores


def score_outcomes(outcomes: Sequence[Outcome]) -> dict[str, Estimate]:
    """Return, by name, each ranking, verdict and fix metric that `outcomes` has a sample for."""
    answerable = [outcome for outcome in outcomes if outcome.query.relevant]
    ranks = [outcome.rank or np.inf for outcome in answerable]
    precision_results = [outcome.rank == 1 for outcome in outcomes if outcome.verdict == "known"]
    recall_results = [
        outcome.rank == 1 and outcome.verdict == "known" for outcome in answerable if outcome.verdict
    ]
    fix_results = [outcome.is_fix_correct for outcome in outcomes]
    f1_scores = [outcome.answer_f1 for outcome in outcomes]

    estimates = {
        f"hit@{cutoff}": estimate_proportion([rank <= cutoff for rank in ranks])
        for cutoff in _HIT_RATE_CUTOFFS
    }
    estimates |= {
        "mrr": _estimate_mean([1 / rank for rank in ranks]),
        "auc": _estimate_auc(outcomes),
        "known_precision": estimate_proportion(precision_results),
        "known_recall": estimate_proportion(recall_results),
        "right_fix": estimate_proportion([result for result in fix_results if result is not None]),
        "answer_f1": _estimate_mean([f1_score for f1_score in f1_scores if f1_score is not None]),
    }
    return {name: estimate for name, estimate in estimates.items() if estimate}


def estimate_proportion(results: Sequence[bool]) -> Estimate | None:
    """Return the proportion of true `results` with its Wilson interval, or None if `results` is empty."""
    if not results:
        return None
    success_count = sum(results)
    low, high = compute_wilson_interval(success_count, len(results))
    return Estimate(success_count / len(results), low, high, len(results))


def _estimate_mean(values: Sequence[float]) -> Estimate | None:
    """Return the mean of `values` with its bootstrap interval, or None if `values` is empty."""
    if not values:
        return None
    sample = np.array(values)
    low, high = compute_bootstrap_interval(lambda indexes: sample[indexes].mean(), len(sample))
    return Estimate(sample.mean(), low, high, len(sample))


def _estimate_auc(outcomes: Sequence[Outcome]) -> Estimate | None:
    """Return the AUC of confidence as a predictor of a correct first match in `outcomes`.

    Return None unless there are both correct and incorrect first matches.
    """
    confidences = np.array([outcome.confidence for outcome in outcomes])
    is_correct = np.array([outcome.rank == 1 for outcome in outcomes])
    if is_correct.all() or not is_correct.any():
        return None
    low, high = compute_bootstrap_interval(
        lambda indexes: compute_auc(confidences[indexes], is_correct[indexes]), len(outcomes)
    )
    return Estimate(compute_auc(confidences, is_correct), low, high, len(outcomes))
