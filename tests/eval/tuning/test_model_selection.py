from eval.comparison import Change
from eval.tuning.model_selection import CandidateModel
from service.matching.weights import load_default_weights


def test_winner_needs_a_significant_gain_and_no_increase_in_false_known_verdicts():
    weights = load_default_weights()
    significant_increase = Change(0.3, 0.5, 0.1, 0.3, 50, better=True, worse=False)
    insignificant_increase = Change(0.02, 0.04, -0.01, 0.06, 50, better=False, worse=False)
    assert CandidateModel("", weights, {"mrr": significant_increase}).is_winner
    assert not CandidateModel(
        "", weights, {"mrr": significant_increase, "wrong_known": insignificant_increase}
    ).is_winner
    assert not CandidateModel("", weights, {"mrr": insignificant_increase}).is_winner
