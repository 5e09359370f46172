import pytest

from service.matching.weights import load_default_weights
from tests.support.evaluation import SyntheticTracker


@pytest.fixture
def tracker(tmp_path, data_directory):
    """An empty SyntheticTracker that indexes its issues into `data_directory`."""
    return SyntheticTracker(tmp_path / "issues.json", data_directory)


@pytest.fixture(scope="session")
def zero_confidence_weights():
    """The default weights, with classifiers that give every match a probability near zero."""
    weights = load_default_weights()
    classifiers = {
        name: classifier.model_copy(update={"bias": -100.0})
        for name, classifier in weights.classifiers.items()
    }
    return weights.model_copy(update={"classifiers": classifiers})
