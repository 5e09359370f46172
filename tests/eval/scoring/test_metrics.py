import numpy as np
import pytest

from eval.scoring.metrics import compute_auc, compute_calibration_error, compute_wilson_interval


def test_auc_counts_a_tie_as_half():
    assert compute_auc(np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False])) == 0.875


def test_wilson_interval_matches_the_reference_values():
    assert compute_wilson_interval(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)


def test_calibration_error_is_the_difference_between_confidence_and_accuracy():
    is_correct = np.array([True, True, True, False])
    assert compute_calibration_error(np.full(4, 0.95), is_correct) == pytest.approx(0.2)
