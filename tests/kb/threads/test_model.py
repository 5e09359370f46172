"""The resolution model rejects undeclared feature names instead of scoring them as zero."""

import pytest

from kb.entries import Comment, Entry
from kb.threads.analysis import ThreadAnalysis
from kb.threads.features import CandidateFeatures, extract_candidate_features
from kb.threads.model import ResolutionWeights, load_default_weights
from kb.threads.parser import parse_replies

THREAD_URL = "https://github.com/acme/tool/issues/7"


@pytest.fixture
def model_input():
    comment = Comment("Update the driver.", "maintainer-a", "maintainer")
    entry = Entry(THREAD_URL, "thread", "Start-up fails", THREAD_URL, "It hangs.", comments=(comment,))
    analysis = ThreadAnalysis(entry, parse_replies(entry, frozenset()))
    return extract_candidate_features(entry, analysis, None)[0]


def test_default_weights_load_and_score_advice_as_a_likely_fix(model_input):
    assert load_default_weights().score_candidate(model_input) > 0


def test_weight_for_an_undeclared_feature_is_rejected():
    with pytest.raises(ValueError, match=r"resolution weights: \['cue advise'\]"):
        ResolutionWeights({"cue advice": 1.0, "cue advise": 1.0}, {})


def test_undeclared_feature_of_a_candidate_is_rejected(model_input):
    with pytest.raises(ValueError, match=r"fix candidate: \['cue advise'\]"):
        CandidateFeatures(model_input.fix_candidate, {"cue advise": 1.0}, model_input.terms)


def test_declared_feature_without_a_weight_scores_zero(model_input):
    assert model_input.features["cue advice"] == 1
    assert ResolutionWeights({}, {}).score_candidate(model_input) == 0
    assert ResolutionWeights({"candidate": 0.5}, {}).score_candidate(model_input) == 0.5
