"""Refits the rankers and the match classifiers on a replay of the knowledge base's own queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from eval.fitting.classifier import ClassifierExample, fit_classifier
from eval.fitting.examples import RetrievedQuery, retrieve_queries
from eval.fitting.ranker import RankingExample, fit_ranker
from eval.replay.ratings import RATED_KINDS
from eval.replay.runner import ReplayStep
from indexer.search.hashing import hash_url
from service.matching.weights import Weights, load_default_weights
from service.ranking.query import QueryType

# A model that has fewer examples is not refitted.
MIN_EXAMPLE_COUNT = 20
MIN_EXAMPLES_PER_CLASS = 5
# Many true matches were never linked, so links alone would teach a classifier too low a confidence. Their
# total weight is at most this share of the rated examples' weight, or MIN_LINK_WEIGHT_LIMIT if that is more.
MAX_LINK_WEIGHT_SHARE = 0.5
MIN_LINK_WEIGHT_LIMIT = 20.0


def refit_rankers(steps: Iterable[ReplayStep], active: Weights) -> Weights:
    """Return the `active` weights with rankers that are fitted on `steps`, starting from the default ones."""
    examples: defaultdict[QueryType, list[RankingExample]] = defaultdict(list)
    for retrieved in _retrieve_candidates(steps):
        if (example := retrieved.build_ranking_example()).relevant.any():
            examples[retrieved.query_type].append(example)
    rankers = {
        query_type: fit_ranker(examples[query_type], default_ranker.features, default_ranker)
        for query_type, default_ranker in load_default_weights().rankers.items()
        if len(examples[query_type]) >= MIN_EXAMPLE_COUNT
    }
    return active.model_copy(update={"rankers": active.rankers | rankers})


def refit_classifiers(steps: Iterable[ReplayStep], options: Sequence[Weights]) -> list[Weights]:
    """Return each of `options` with classifiers that are fitted on `steps` with that option's rankers."""
    rated: defaultdict[tuple[int, str], list[ClassifierExample]] = defaultdict(list)
    linked: defaultdict[tuple[int, str], list[ClassifierExample]] = defaultdict(list)
    for retrieved in _retrieve_candidates(steps):
        labels = {hash_url(url): False for url in retrieved.query.irrelevant} | retrieved.labels
        is_rated = retrieved.query.kind in RATED_KINDS
        examples_by_classifier = rated if is_rated else linked
        # A rating says nothing about the other candidates, whereas a candidate without a link is a negative.
        default_label = None if is_rated else False
        for option_index, weights in enumerate(options):
            ranker = weights.rankers[retrieved.query_type]
            for name, example in retrieved.build_classifier_examples(ranker, labels, default_label):
                examples_by_classifier[option_index, name].append(example)

    classifiers = [dict(weights.classifiers) for weights in options]
    for option_index, name in rated.keys() | linked.keys():
        rated_examples = rated[option_index, name]
        weight_limit = max(MAX_LINK_WEIGHT_SHARE * _sum_weights(rated_examples), MIN_LINK_WEIGHT_LIMIT)
        examples = rated_examples + _limit_total_weight(linked[option_index, name], weight_limit)
        if _has_enough_examples(examples):
            classifiers[option_index][name] = fit_classifier(
                examples, load_default_weights().classifiers[name]
            )
    return [
        weights.model_copy(update={"classifiers": refitted})
        for weights, refitted in zip(options, classifiers, strict=True)
    ]


def _retrieve_candidates(steps: Iterable[ReplayStep]) -> Iterator[RetrievedQuery]:
    for step in steps:
        yield from retrieve_queries([step.query], step.index)


def _has_enough_examples(examples: Sequence[ClassifierExample]) -> bool:
    positive_count = sum(example.is_same_problem for example in examples)
    smaller_class_size = min(positive_count, len(examples) - positive_count)
    return len(examples) >= MIN_EXAMPLE_COUNT and smaller_class_size >= MIN_EXAMPLES_PER_CLASS


def _sum_weights(examples: Sequence[ClassifierExample]) -> float:
    return sum(example.weight for example in examples)


def _limit_total_weight(examples: Sequence[ClassifierExample], max_weight: float) -> list[ClassifierExample]:
    scale = max_weight / max(max_weight, _sum_weights(examples))
    return [replace(example, weight=example.weight * scale) for example in examples]
