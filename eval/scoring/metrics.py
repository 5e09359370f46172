"""Compute ranking and calibration metrics, and their 95% confidence intervals."""

from collections.abc import Callable, Collection, Sequence
from math import sqrt

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]

_Z_SCORE_95 = 1.96
_PERCENTILES_95 = (2.5, 97.5)
_BOOTSTRAP_RESAMPLE_COUNT = 1000
# A fixed seed makes reports reproducible.
_BOOTSTRAP_SEED = 0


def compute_wilson_interval(success_count: int, trial_count: int) -> Interval:
    """Return the 95% Wilson score interval for `success_count` successes in `trial_count` trials.

    Unlike the normal approximation, it is accurate for small samples and for proportions near 0 or 1.
    """
    if not trial_count:
        return 0.0, 1.0
    proportion = success_count / trial_count
    correction = _Z_SCORE_95**2 / trial_count
    center = proportion + correction / 2
    variance = proportion * (1 - proportion) / trial_count + correction / (4 * trial_count)
    half_width = _Z_SCORE_95 * sqrt(variance)
    low = (center - half_width) / (1 + correction)
    high = (center + half_width) / (1 + correction)
    return max(0.0, low), min(1.0, high)


def find_first_relevant_rank(urls: Sequence[str], relevant_urls: Collection[str]) -> int | None:
    """Return the 1-based rank of the first of `urls` that is in `relevant_urls`, or None."""
    return next((rank for rank, url in enumerate(urls, 1) if url in relevant_urls), None)


def compute_auc(scores: NDArray[np.float64], is_correct: NDArray[np.bool_]) -> float:
    """Return the area under the ROC curve of `scores`, or NaN if `is_correct` has only one class.

    This is the probability that a correct answer scores above an incorrect one. A tie counts as one half.
    """
    positive_scores = scores[is_correct]
    negative_scores = np.sort(scores[~is_correct])
    if not len(positive_scores) or not len(negative_scores):
        return float("nan")
    lower_counts = np.searchsorted(negative_scores, positive_scores, "left")
    lower_or_equal_counts = np.searchsorted(negative_scores, positive_scores, "right")
    pair_count = len(positive_scores) * len(negative_scores)
    return float((lower_counts + lower_or_equal_counts).sum() / (2 * pair_count))


def compute_calibration_error(
    confidences: NDArray[np.float64], is_correct: NDArray[np.bool_], bin_count: int = 10
) -> float:
    """Return the expected calibration error of `confidences`, over `bin_count` bins of equal width."""
    bin_indexes = np.minimum((confidences * bin_count).astype(int), bin_count - 1)
    return float(np.abs(np.bincount(bin_indexes, confidences - is_correct)).sum() / len(is_correct))


def compute_bootstrap_interval(statistic: Callable[[NDArray[np.int64]], float], sample_size: int) -> Interval:
    """Return the 95% percentile bootstrap interval of `statistic`.

    `statistic` receives the `sample_size` indexes of one resample. Resamples that give NaN are ignored.
    """
    rng = np.random.default_rng(_BOOTSTRAP_SEED)
    resamples = rng.integers(sample_size, size=(_BOOTSTRAP_RESAMPLE_COUNT, sample_size))
    values = np.array([statistic(indexes) for indexes in resamples])
    low, high = np.percentile(values[~np.isnan(values)], _PERCENTILES_95)
    return float(low), float(high)
