"""Loading and validation of the learned weights of all rankers and match classifiers."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from kb.errors import CasebookError
from service.matching.classifier import ClassifierType, MatchClassifier, get_classifier_name
from service.matching.features import MATCH_FEATURE_NAMES
from service.ranking.features import RANKER_FEATURE_NAMES
from service.ranking.query import QueryType
from service.ranking.ranker import INPUTS_PER_FEATURE, Ranker

DEFAULT_WEIGHTS_PATH = Path(__file__).parents[1] / "ranking" / "weights.json"
# Increment this when a feature is removed or changes its meaning. Tuned weights of another version are
# ignored.
FEATURE_VERSION = 1


class _VersionedWeights(BaseModel, frozen=True):
    """The part of the weights' JSON that is the same in every feature version."""

    feature_version: int = FEATURE_VERSION


class Weights(_VersionedWeights, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """One ranker for each query type, and the match classifiers by `get_classifier_name`."""

    rankers: dict[QueryType, Ranker]
    classifiers: dict[str, MatchClassifier] = Field(validation_alias="judges", serialization_alias="judges")

    @model_validator(mode="after")
    def _validate_features(self) -> Self:
        """Reject unknown feature names, unless `feature_version` shows that they are another version's."""
        if self.feature_version != FEATURE_VERSION:
            return self
        for query_type, ranker in self.rankers.items():
            _require_known_features(f'ranker "{query_type}"', ranker.features, RANKER_FEATURE_NAMES)
            _require_coefficient_count(query_type, ranker)
        for name, classifier in self.classifiers.items():
            _require_known_features(f'classifier "{name}"', classifier.weights, MATCH_FEATURE_NAMES)
        return self

    def get_ranker(self, query_type: QueryType) -> Ranker:
        """Return the ranker for `query_type`, or raise `CasebookError` if there is none."""
        if query_type not in self.rankers:
            raise CasebookError(f'The weights have no ranker "{query_type}". Add it under "rankers".')
        return self.rankers[query_type]

    def get_classifier(self, query_type: QueryType, classifier_type: ClassifierType) -> MatchClassifier:
        """Return the classifier for `query_type` and `classifier_type`, or raise `CasebookError`."""
        name = get_classifier_name(query_type, classifier_type)
        if name not in self.classifiers:
            raise CasebookError(f'The weights have no classifier "{name}". Add it under "judges".')
        return self.classifiers[name]

    def predict_confidence(
        self, query_type: QueryType, classifier_types: Iterable[ClassifierType], features: Mapping[str, float]
    ) -> float:
        """Return the lowest probability that the classifiers of `classifier_types` give to `features`."""
        return min(
            self.get_classifier(query_type, classifier_type).predict_probability(features)
            for classifier_type in classifier_types
        )


def _require_known_features(model_name: str, names: Iterable[str], known_names: frozenset[str]) -> None:
    """Raise a validation error for `model_name` if any of `names` is not in `known_names`."""
    if unknown_names := sorted(set(names) - known_names):
        raise PydanticCustomError(
            "unknown_features",
            "the {model} has unknown features: {names}",
            {"model": model_name, "names": ", ".join(f'"{name}"' for name in unknown_names)},
        )


def _require_coefficient_count(query_type: QueryType, ranker: Ranker) -> None:
    """Raise a validation error unless `ranker` has one coefficient for each of its inputs."""
    expected_count = INPUTS_PER_FEATURE * len(ranker.features)
    if len(ranker.linear) != expected_count:
        raise PydanticCustomError(
            "coefficient_count",
            'the ranker "{query_type}" has {actual} values in "linear", but its features need {expected}',
            {"query_type": query_type, "actual": len(ranker.linear), "expected": expected_count},
        )


@cache
def load_default_weights() -> Weights:
    """Return the weights that are distributed with Casebook."""
    return Weights.model_validate_json(DEFAULT_WEIGHTS_PATH.read_bytes())


@lru_cache(maxsize=2)
def load_active_weights(tuned_json: str | None) -> Weights:
    """Return the weights in `tuned_json`, or the default ones if it is None or has another feature version.

    Raises `CasebookError` if `tuned_json` is invalid.
    """
    if not tuned_json:
        return load_default_weights()
    try:
        if _VersionedWeights.model_validate_json(tuned_json).feature_version != FEATURE_VERSION:
            return load_default_weights()
        return Weights.model_validate_json(tuned_json)
    except ValidationError as error:
        raise CasebookError(
            f"The tuned weights of this knowledge base are invalid: {error.errors()[0]['msg']}. "
            "Run `casebook tune --undo` to restore the previous ones."
        ) from error
