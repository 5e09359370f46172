"""Loading and validation of weights."""

import json

import pytest

from kb.errors import CasebookError
from service.matching.features import MATCH_FEATURE_NAMES
from service.matching.weights import (
    DEFAULT_WEIGHTS_PATH,
    FEATURE_VERSION,
    Weights,
    load_active_weights,
    load_default_weights,
)


@pytest.fixture
def weights_data():
    """The parsed JSON of the default weights."""
    return json.loads(DEFAULT_WEIGHTS_PATH.read_bytes())


def run_eval(run_cli, directory, weights_data):
    weights_path = directory / "weights.json"
    weights_path.write_text(json.dumps(weights_data))
    return run_cli("eval", "--from-duplicates", "--weights", weights_path)


def test_serialized_weights_have_the_stored_keys(weights_data):
    assert list(weights_data) == ["feature_version", "rankers", "judges"]
    assert json.loads(load_default_weights().model_dump_json()) == weights_data


def test_default_weights_are_active_without_tuned_ones():
    assert load_active_weights(None) is load_default_weights()


def test_tuned_weights_replace_the_default_ones(weights_data):
    weights_data["judges"]["paste against case"]["bias"] = 7.0
    assert load_active_weights(json.dumps(weights_data)).get_classifier("paste", "case").bias == 7.0


def test_confidence_is_the_lowest_probability_of_the_applicable_classifiers(weights_data):
    weights_data["judges"]["paste against thread"] = {"weights": {}, "bias": 100}
    weights_data["judges"]["paste against large tracker"] = {"weights": {}, "bias": 0}
    weights = Weights.model_validate(weights_data)
    features = dict.fromkeys(MATCH_FEATURE_NAMES, 0.0)
    assert weights.predict_confidence("paste", ("thread", "large tracker"), features) == 0.5


def test_unknown_ranker_feature_is_an_error(weights_data):
    weights_data["rankers"]["prose"]["features"][0] = "word_cosin"
    with pytest.raises(CasebookError, match='ranker "prose" has unknown features: "word_cosin"'):
        load_active_weights(json.dumps(weights_data))


def test_classifier_cannot_use_a_feature_that_only_rankers_have(weights_data):
    weights_data["judges"]["paste against doc"]["weights"]["people"] = 1.0
    with pytest.raises(CasebookError, match='classifier "paste against doc" has unknown features: "people"'):
        load_active_weights(json.dumps(weights_data))


def test_wrong_number_of_ranker_coefficients_is_an_error(weights_data):
    weights_data["rankers"]["paste"] = {"features": ["similarity"], "linear": [1.0]}
    with pytest.raises(CasebookError, match='"paste" has 1 values in "linear", but its features need 2'):
        load_active_weights(json.dumps(weights_data))


def test_using_a_missing_model_is_an_error():
    weights = Weights.model_validate({"rankers": {}, "judges": {}})
    with pytest.raises(CasebookError, match='no ranker "paste"'):
        weights.get_ranker("paste")
    with pytest.raises(CasebookError, match='no classifier "paste against case"'):
        weights.get_classifier("paste", "case")


def test_tuned_weights_of_another_feature_version_are_ignored_without_validation():
    tuned_json = json.dumps({"feature_version": FEATURE_VERSION + 1, "rankers": "another format"})
    assert load_active_weights(tuned_json) is load_default_weights()


@pytest.mark.slow
def test_eval_names_the_file_and_the_unknown_feature(run_cli, tmp_path, weights_data):
    weights_data["judges"]["paste against case"]["weights"]["agrement"] = 1.0
    result = run_eval(run_cli, tmp_path, weights_data)
    assert result.exit_code == 1
    assert "weights.json" in result.stderr
    assert 'classifier "paste against case" has unknown features: "agrement"' in result.stderr


@pytest.mark.slow
def test_eval_reports_another_feature_version_instead_of_its_features(run_cli, tmp_path, weights_data):
    weights_data["feature_version"] = FEATURE_VERSION + 1
    weights_data["rankers"]["paste"]["features"][0] = "feature_of_another_version"
    result = run_eval(run_cli, tmp_path, weights_data)
    assert result.exit_code == 1
    assert "Fit it again" in result.stderr
