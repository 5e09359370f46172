"""Compare two runs of the same queries, with a paired bootstrap interval for the change in each metric."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from eval.replay.ratings import is_first_match_correct
from eval.scoring.metrics import compute_bootstrap_interval
from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome
from eval.scoring.scores import POOLED_KIND

# The old and the new outcome of one query.
OutcomePair = tuple[Outcome, Outcome]

# A smaller change is neither better nor worse. A negligible shift in every confidence would otherwise be
# reported, because its interval excludes zero.
CHANGE_THRESHOLD = 0.005


@dataclass(frozen=True, slots=True)
class Metric:
    """A per-query metric."""

    # Returns None if the query lacks the labels that the metric needs.
    compute_value: Callable[[Outcome], float | None]
    more_is_better: bool


@dataclass(frozen=True, slots=True)
class Change:
    """The mean of a metric in both runs, the 95% interval of the difference, and the sample size."""

    old: float
    new: float
    low: float
    high: float
    n: int
    # Each is true if the interval excludes zero in that direction and the change reaches CHANGE_THRESHOLD.
    better: bool
    worse: bool


# Keyed by query kind, then metric name.
Comparison = dict[str, dict[str, Change]]


def _compute_hit(outcome: Outcome, *, cutoff: int) -> float | None:
    """Return 1 if `outcome` has a relevant match among the first `cutoff`, otherwise 0."""
    if not outcome.query.relevant:
        return None
    rank = outcome.rank
    return float(rank is not None and rank <= cutoff)


def _compute_reciprocal_rank(outcome: Outcome) -> float | None:
    """Return the reciprocal rank of the first relevant match in `outcome`, or 0 if none was retrieved."""
    if not outcome.query.relevant:
        return None
    rank = outcome.rank
    return 1 / rank if rank else 0.0


def _compute_brier_score(outcome: Outcome) -> float | None:
    """Return the squared error of `outcome.confidence` as the probability of a correct first match."""
    is_correct = is_first_match_correct(outcome)
    if is_correct is None:
        return None
    return (outcome.confidence - is_correct) ** 2


def _count_known_verdict(outcome: Outcome, *, is_correct: bool) -> float | None:
    """Return 1 if `outcome` is `known` and the correctness of its first match is `is_correct`, else 0."""
    is_match_correct = is_first_match_correct(outcome)
    if is_match_correct is None:
        return None
    return float(outcome.verdict == "known" and is_match_correct == is_correct)


METRICS = {
    "hit@1": Metric(partial(_compute_hit, cutoff=1), more_is_better=True),
    "hit@5": Metric(partial(_compute_hit, cutoff=5), more_is_better=True),
    "mrr": Metric(_compute_reciprocal_rank, more_is_better=True),
    "brier": Metric(_compute_brier_score, more_is_better=False),
    "right_known": Metric(partial(_count_known_verdict, is_correct=True), more_is_better=True),
    "wrong_known": Metric(partial(_count_known_verdict, is_correct=False), more_is_better=False),
}


def compare_runs(pairs: Sequence[OutcomePair]) -> Comparison:
    """Return the change in each metric over `pairs`, by query kind, and pooled if there are several kinds."""
    kinds = sorted({new.query.kind for _, new in pairs})
    pairs_by_kind = {kind: [(old, new) for old, new in pairs if new.query.kind == kind] for kind in kinds}
    if len(kinds) > 1:
        pairs_by_kind[POOLED_KIND] = list(pairs)
    return {
        kind: {name: change for name in METRICS if (change := compute_change(name, kind_pairs))}
        for kind, kind_pairs in pairs_by_kind.items()
    }


def compute_change(metric_name: str, pairs: Sequence[OutcomePair]) -> Change | None:
    """Return the change in the metric `metric_name` over `pairs`, or None if it applies to no pair."""
    metric = METRICS[metric_name]
    values = []
    for old_outcome, new_outcome in pairs:
        old_value = metric.compute_value(old_outcome)
        new_value = metric.compute_value(new_outcome)
        if old_value is not None and new_value is not None:
            values.append((_get_cluster_key(new_outcome.query), old_value, new_value))
    if not values:
        return None
    return compare_values(values, more_is_better=metric.more_is_better)


def _get_cluster_key(query: LabelledQuery) -> str:
    """Return a key that `query` shares with the other queries about the same problem.

    A thread's report and its paste are not independent samples, and neither are duplicates of one thread.
    """
    if query.relevant:
        return query.relevant[0]
    return query.url or query.id


def compare_values(values: Sequence[tuple[str, float, float]], *, more_is_better: bool) -> Change:
    """Return the mean change in `values`, each of which is a cluster key, an old value and a new value.

    The bootstrap resamples whole clusters. `more_is_better` says whether an increase is an improvement.
    """
    clusters: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for cluster_key, old_value, new_value in values:
        clusters[cluster_key].append((old_value, new_value))
    cluster_sizes = np.array([len(cluster) for cluster in clusters.values()])
    old_sums, new_sums = np.array([np.sum(cluster, axis=0, dtype=float) for cluster in clusters.values()]).T
    differences = new_sums - old_sums
    low, high = compute_bootstrap_interval(
        lambda indexes: differences[indexes].sum() / cluster_sizes[indexes].sum(), len(cluster_sizes)
    )

    sample_size = int(cluster_sizes.sum())
    old_mean = float(old_sums.sum() / sample_size)
    new_mean = float(new_sums.sum() / sample_size)
    has_increased = low > 0 and new_mean - old_mean >= CHANGE_THRESHOLD
    has_decreased = high < 0 and old_mean - new_mean >= CHANGE_THRESHOLD
    is_better = has_increased if more_is_better else has_decreased
    is_worse = has_decreased if more_is_better else has_increased
    return Change(old_mean, new_mean, low, high, sample_size, is_better, is_worse)


def list_regressions(comparison: Comparison) -> list[str]:
    """Return the query kind and metric name of each change for the worse in `comparison`."""
    return [
        f"{kind} {metric_name}"
        for kind, changes in comparison.items()
        for metric_name, change in changes.items()
        if change.worse
    ]
