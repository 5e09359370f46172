from eval.report import curves
from tests.support.evaluation import build_outcome


def test_curve_points_are_computed_from_ranks_and_confidences():
    outcomes = [
        build_outcome("a", rank=1, confidence=0.9),
        build_outcome("b", rank=3, confidence=0.9),
        build_outcome("c", rank=1, confidence=0.3),
        build_outcome("d", rank=None, confidence=0.1),
    ]
    assert curves.compute_hit_rate_curve(outcomes)[:3] == [(0.1, 0.5), (0.2, 0.5), (0.3, 0.75)]
    assert curves.compute_precision_recall_curve(outcomes) == [(0.25, 0.5), (0.5, 2 / 3), (0.5, 0.5)]
    assert curves.compute_calibration_curve(outcomes) == [(0.9, 0.5), (0.3, 1), (0.1, 0)]
