"""Compute the points of the report's curves. Both coordinates are between 0 and 1."""

from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from eval.replay.ratings import is_first_match_correct
from eval.scoring.runs import MAX_RANK, Outcome

Curve = list[tuple[float, float]]
# The count is low because most trackers yield only tens of queries.
_CALIBRATION_BIN_COUNT = 5


def compute_hit_rate_curve(outcomes: Sequence[Outcome]) -> Curve:
    """Return the point (k / MAX_RANK, Hit@k) for each cutoff k, over the answerable queries in `outcomes`."""
    ranks = [outcome.rank or MAX_RANK + 1 for outcome in outcomes if outcome.query.relevant]
    if not ranks:
        return []
    return [(cutoff / MAX_RANK, fmean(rank <= cutoff for rank in ranks)) for cutoff in range(1, MAX_RANK + 1)]


def compute_precision_recall_curve(outcomes: Sequence[Outcome]) -> Curve:
    """Return the point (recall, precision) for each distinct confidence in `outcomes` as the threshold."""
    sorted_outcomes = _sort_by_confidence(outcomes)
    answerable_count = sum(bool(outcome.query.relevant) for outcome in sorted_outcomes)
    if not answerable_count:
        return []
    points = []
    accepted_count = 0
    correct_count = 0
    for _, tied_outcomes in groupby(sorted_outcomes, lambda outcome: outcome.confidence):
        results = [outcome.rank == 1 for outcome in tied_outcomes]
        accepted_count += len(results)
        correct_count += sum(results)
        points.append((correct_count / answerable_count, correct_count / accepted_count))
    return points


def compute_calibration_curve(outcomes: Sequence[Outcome]) -> Curve:
    """Return the point (mean confidence, first-match accuracy) for each confidence bin of `outcomes`."""
    points = []
    for _, group in groupby(_sort_by_confidence(outcomes), _get_bin_index):
        bin_outcomes = list(group)
        mean_confidence = fmean(outcome.confidence for outcome in bin_outcomes)
        accuracy = fmean(outcome.rank == 1 for outcome in bin_outcomes)
        points.append((mean_confidence, accuracy))
    return points


def _get_bin_index(outcome: Outcome) -> int:
    return min(int(outcome.confidence * _CALIBRATION_BIN_COUNT), _CALIBRATION_BIN_COUNT - 1)


def _sort_by_confidence(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return `outcomes` in descending order of confidence, omitting those whose first match is unrated."""
    labelled_outcomes = [outcome for outcome in outcomes if is_first_match_correct(outcome) is not None]
    return sorted(labelled_outcomes, key=lambda outcome: -outcome.confidence)
