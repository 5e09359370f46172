"""Build the training data of the default weights, and fit them. The Neuron queries are never included."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import get_args

import click
import numpy as np

from eval.datasets.benchmark_sets import open_benchmark_set
from eval.datasets.calibration_sets import CALIBRATION_DIRECTORIES, open_calibration_set
from eval.datasets.padding import load_log_excerpts, pad_queries
from eval.datasets.tracker_labels import get_match_labels
from eval.fitting.classifier import ClassifierExample, fit_classifier
from eval.fitting.examples import (
    RANK_WEIGHTS,
    RetrievedQuery,
    exclude_relevant_entries,
    retrieve_queries,
    sample_small_index,
)
from eval.fitting.ranker import fit_ranker
from eval.scoring.queries import LabelledQuery, read_queries
from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.search.snapshot import ScopedIndex
from service.matching.classifier import CONTRADICTION_FEATURE, MatchClassifier, get_classifier_name
from service.matching.weights import Weights
from service.ranking.query import QueryType
from service.ranking.ranker import Ranker

# The benchmark sets of the default weights and the published results.
DEFAULT_SET_NAMES = ("rust", "uv", "ty", "titanium", "techqa")
# A tracker's negative examples are the queries of another tracker.
MIN_TRACKER_COUNT = 2

# Above this many queries, a set's total ranking weight grows only with the square root of its size, so
# that the largest set does not dominate.
MAX_FULL_WEIGHT_QUERY_COUNT = 150
# Cases and docs are few and easy to rank, so each of their queries is less informative than a tracker's.
CURATED_RANKING_WEIGHT = 0.4
# The approximate number of each tracker's queries that are also run against another tracker.
CROSS_TRACKER_QUERY_COUNT = 40
# The sample weights of classifier examples, relative to those of an unmodified query.
UNANSWERABLE_WEIGHT = 0.5
CURATED_AUGMENTED_WEIGHT = 0.5
# A hard negative that was retrieved from thousands of threads is unlikely to be in a small tracker.
TRACKER_AUGMENTED_WEIGHT = 0.1
# On a tracker, only the first matches are all labelled. An unlabelled match counts as negative, so the
# later ranks have a low weight.
TRACKER_RANK_WEIGHTS = (1.0, 0.15, 0.15)
# With more features, the large tracker classifier is less accurate on a held-out tracker.
LARGE_TRACKER_FEATURES = (
    "scattered",
    "outranked",
    "outweighed",
    CONTRADICTION_FEATURE,
    "agreement",
    "similarity",
    "lead_words_in_anywhere",
    "frames_in_anywhere",
)
_SMALL_INDEX_SEED = 0

set_option = click.option(
    "--set",
    "set_names",
    metavar="NAME",
    multiple=True,
    default=DEFAULT_SET_NAMES,
    show_default=True,
    help="A set in BENCHMARK to use. Repeat it for each set, with at least two trackers.",
)


@dataclass(frozen=True)
class LabelledSet:
    """A knowledge base with its labelled queries and the candidates retrieved for them."""

    name: str
    knowledge_base: KnowledgeBase
    queries: list[LabelledQuery]
    retrieved_queries: list[RetrievedQuery]
    # Queries whose relevant entries were excluded from the index, and queries from another tracker.
    unanswerable_queries: list[RetrievedQuery] = field(default_factory=list)
    # Queries against a small index, where the first rank is weak evidence, and padded queries.
    augmented_queries: list[RetrievedQuery] = field(default_factory=list)

    @cached_property
    def entry_kind(self) -> str:
        """Return the kind of the entries in the knowledge base: "thread", "case" or "doc"."""
        source_summaries = self.knowledge_base.store.sources.summarize_sources(UNRESTRICTED_SCOPE)
        return next(iter(source_summaries[0].kinds))

    @property
    def is_tracker(self) -> bool:
        """Return whether the entries are threads."""
        return self.entry_kind == "thread"


@contextmanager
def open_training_sets(
    benchmark_directory: Path, set_names: Collection[str], cache_directory: Path
) -> Iterator[list[LabelledSet]]:
    """Yield the calibration sets, followed by the sets `set_names` of `benchmark_directory`.

    The indexes of the benchmark sets are cached in `cache_directory`.
    """
    set_directories = find_set_directories(benchmark_directory, set_names)
    with ExitStack() as stack:
        labelled_sets = []
        for directory in CALIBRATION_DIRECTORIES:
            knowledge_base, queries = stack.enter_context(open_calibration_set(directory))
            labelled_sets.append(_build_labelled_set(directory.name, knowledge_base, queries))
        for directory in set_directories:
            knowledge_base = stack.enter_context(open_benchmark_set(directory, cache_directory))
            queries = read_queries(directory / "queries.jsonl")
            labelled_sets.append(_build_labelled_set(directory.name, knowledge_base, queries))

        _add_cross_tracker_queries(
            [labelled_set for labelled_set in labelled_sets if labelled_set.is_tracker]
        )
        log_excerpts = load_log_excerpts(benchmark_directory / "build-logs" / "logs.jsonl.gz")
        for labelled_set in labelled_sets:
            if not labelled_set.is_tracker:
                _augment_curated_set(labelled_set, log_excerpts)
        yield labelled_sets


def find_set_directories(benchmark_directory: Path, set_names: Collection[str]) -> list[Path]:
    """Return the subdirectories `set_names` of `benchmark_directory`.

    They are sorted, so that the fitted weights do not depend on the order of `set_names`. Raise
    click.BadParameter if a set is missing, or if fewer than MIN_TRACKER_COUNT are trackers.
    """
    available_names = sorted(path.parent.name for path in benchmark_directory.glob("*/queries.jsonl"))
    for name in set_names:
        if name not in available_names:
            raise click.BadParameter(
                f'{benchmark_directory} has no set "{name}" with a queries.jsonl. '
                f"Available sets: {', '.join(available_names) or 'none'}.",
                param_hint="--set",
            )
    set_directories = [benchmark_directory / name for name in available_names if name in set_names]
    tracker_count = sum((directory / "issues.jsonl.gz").exists() for directory in set_directories)
    if tracker_count < MIN_TRACKER_COUNT:
        raise click.BadParameter(
            f"Fitting needs at least {MIN_TRACKER_COUNT} trackers (sets with an issues.jsonl.gz), "
            f"but got {tracker_count} in: {', '.join(set_names)}.",
            param_hint="--set",
        )
    return set_directories


def _get_unrestricted_index(knowledge_base: KnowledgeBase) -> ScopedIndex:
    return knowledge_base.get_snapshot().restrict_to(UNRESTRICTED_SCOPE)


def _build_labelled_set(
    name: str, knowledge_base: KnowledgeBase, queries: list[LabelledQuery]
) -> LabelledSet:
    """Retrieve the candidates of `queries`, and those of every second query from a small index too."""
    retrieved_queries = retrieve_queries(queries, _get_unrestricted_index(knowledge_base))
    rng = np.random.default_rng(_SMALL_INDEX_SEED)
    augmented_queries = []
    for retrieved_query in retrieved_queries[::2]:
        small_index = sample_small_index(retrieved_query, get_match_labels(retrieved_query.query), rng)
        augmented_queries += retrieve_queries([retrieved_query.query], small_index)
    return LabelledSet(name, knowledge_base, queries, retrieved_queries, augmented_queries=augmented_queries)


def _add_cross_tracker_queries(trackers: Sequence[LabelledSet]) -> None:
    """Add a sample of the previous tracker's queries to the unanswerable queries of each of `trackers`."""
    for tracker_index, tracker in enumerate(trackers):
        other_queries = trackers[tracker_index - 1].queries
        stride = max(1, len(other_queries) // CROSS_TRACKER_QUERY_COUNT)
        index = _get_unrestricted_index(tracker.knowledge_base)
        tracker.unanswerable_queries.extend(retrieve_queries(other_queries[::stride], index))


def _augment_curated_set(labelled_set: LabelledSet, log_excerpts: Sequence[str]) -> None:
    """Add unanswerable queries to `labelled_set`, and queries padded with `log_excerpts` if it has cases."""
    index = _get_unrestricted_index(labelled_set.knowledge_base)
    padded_queries = []
    if labelled_set.entry_kind == "case":
        padded_queries = list(pad_queries(labelled_set.queries, log_excerpts))
    labelled_set.augmented_queries.extend(retrieve_queries(padded_queries, index))
    for query in (*labelled_set.queries, *padded_queries[::2]):
        if query.relevant:
            filtered_index = exclude_relevant_entries(query, index)
            labelled_set.unanswerable_queries.extend(retrieve_queries([query], filtered_index))


def fit_rankers(
    labelled_sets: Collection[LabelledSet], excluded_prefixes: tuple[str, ...] = ()
) -> dict[QueryType, Ranker]:
    """Return a ranker for each query type, fitted on `labelled_sets`.

    A feature whose name starts with one of `excluded_prefixes` is omitted.
    """
    rankers = {}
    for query_type in get_args(QueryType):
        examples = []
        for labelled_set in labelled_sets:
            answerable_queries = [
                retrieved_query
                for retrieved_query in labelled_set.retrieved_queries
                if retrieved_query.query_type == query_type and retrieved_query.query.relevant
            ]
            weight = min(1, (MAX_FULL_WEIGHT_QUERY_COUNT / max(len(answerable_queries), 1)) ** 0.5)
            if not labelled_set.is_tracker:
                weight *= CURATED_RANKING_WEIGHT
            examples += [query.build_ranking_example(weight) for query in answerable_queries]
        feature_names = [name for name in examples[0].features if not name.startswith(excluded_prefixes)]
        rankers[query_type] = fit_ranker(examples, feature_names)
    return rankers


def fit_weights(
    labelled_sets: Collection[LabelledSet], is_held_out: Callable[[LabelledQuery], bool] | None = None
) -> Weights:
    """Return rankers and match classifiers fitted on `labelled_sets`.

    The classifiers are not fitted on the tracker queries for which `is_held_out` returns True.
    """
    rankers = fit_rankers(labelled_sets)
    examples_by_classifier: defaultdict[str, list[ClassifierExample]] = defaultdict(list)
    for labelled_set in labelled_sets:
        rank_weights = TRACKER_RANK_WEIGHTS if labelled_set.is_tracker else RANK_WEIGHTS
        for retrieved_query, query_weight in _iter_weighted_queries(labelled_set):
            if labelled_set.is_tracker and is_held_out and is_held_out(retrieved_query.query):
                continue
            for classifier_name, example in retrieved_query.build_classifier_examples(
                rankers[retrieved_query.query_type],
                get_match_labels(retrieved_query.query),
                default_label=False,
                rank_weights=[query_weight * rank_weight for rank_weight in rank_weights],
            ):
                examples_by_classifier[classifier_name].append(example)

    classifiers: dict[str, MatchClassifier] = {}
    for query_type in get_args(QueryType):
        classifiers |= _fit_classifiers(query_type, examples_by_classifier)
    return Weights(rankers=rankers, classifiers=classifiers)


def _iter_weighted_queries(labelled_set: LabelledSet) -> Iterator[tuple[RetrievedQuery, float]]:
    """Yield each original, augmented and unanswerable query of `labelled_set` with its sample weight."""
    augmented_weight = TRACKER_AUGMENTED_WEIGHT if labelled_set.is_tracker else CURATED_AUGMENTED_WEIGHT
    for query in labelled_set.retrieved_queries:
        yield query, 1.0
    for query in labelled_set.augmented_queries:
        yield query, augmented_weight
    for query in labelled_set.unanswerable_queries:
        yield query, UNANSWERABLE_WEIGHT


def _fit_classifiers(
    query_type: QueryType, examples_by_classifier: Mapping[str, list[ClassifierExample]]
) -> dict[str, MatchClassifier]:
    """Return the classifiers of `query_type` by name, fitted on `examples_by_classifier`."""
    case_examples, thread_examples, doc_examples, large_tracker_examples = (
        examples_by_classifier.get(get_classifier_name(query_type, classifier_type), [])
        for classifier_type in ("case", "thread", "doc", "large tracker")
    )
    # The classifier of each entry kind is regularized toward one that is fitted on all kinds.
    prior = fit_classifier(case_examples + thread_examples + doc_examples + large_tracker_examples)
    if query_type == "paste":
        # The support notes quote few error messages, so the case examples supplement them.
        doc_examples = case_examples + doc_examples
    return {
        get_classifier_name(query_type, "case"): fit_classifier(case_examples, prior),
        get_classifier_name(query_type, "doc"): fit_classifier(doc_examples, prior)
        if doc_examples
        else prior,
        # The threads of a small tracker resemble cases.
        get_classifier_name(query_type, "thread"): fit_classifier(thread_examples + case_examples, prior),
        get_classifier_name(query_type, "large tracker"): fit_classifier(
            [example.select_features(LARGE_TRACKER_FEATURES) for example in large_tracker_examples]
        ),
    }
