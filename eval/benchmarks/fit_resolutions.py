"""Fit the model that selects a thread's fix: `python -m eval.benchmarks.fit_resolutions BENCHMARK`.

There are too few labels to learn term weights directly, so fitting uses self-training in three stages:

1. A teacher model is fitted on the labelled threads, without terms.
2. Term weights are fitted to predict the teacher's probabilities on thousands of unlabelled threads.
3. The final model is fitted on the labelled threads, with the term score as an additional feature.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr
from scipy.special import expit

from eval.datasets.labelled_threads import LabelledThread, TrackerCorpus, load_resolution_benchmark
from eval.fitting.ranker import Float64Array
from kb.entries import Entry
from kb.threads.analysis import ThreadAnalysis
from kb.threads.duplicates import find_duplicate_reference
from kb.threads.features import CandidateFeatures, FeatureValues, extract_candidate_features
from kb.threads.model import DEFAULT_WEIGHTS_PATH, TERM_SCORE_FEATURE, ResolutionWeights, compute_term_value
from kb.threads.parser import parse_replies

FEATURE_L2_PENALTY = 15.0
TERM_L2_PENALTY = 3.0
# The weight of a logistic loss on each candidate, added to the softmax loss over a thread's candidates so
# that the scores of alternative fixes are also calibrated.
POINTWISE_LOSS_WEIGHT = 0.1
MIN_THREADS_PER_FEATURE = 8
MAX_THREADS_PER_TRACKER = 8000
MAX_COMMENTS_PER_THREAD = 14
# A term must occur MIN_TERM_OCCURRENCES times in each of this many trackers, which excludes terms that are
# specific to one project.
MIN_TRACKERS_PER_TERM = 3
MIN_TERM_OCCURRENCES = 3
MAX_TERMS = 2000
WEIGHT_DECIMALS = 2


@dataclass(frozen=True, slots=True)
class UnlabelledCandidates:
    """The fix candidates of unlabelled threads, as sparse matrices with one row for each candidate."""

    feature_names: list[str]
    feature_matrix: csr_array
    vocabulary: list[str]
    term_matrix: csr_array
    # For each row, the identifier of its thread, which is the index of that thread's first row.
    thread_ids: np.ndarray


def build_unlabelled_candidates(trackers: Sequence[TrackerCorpus]) -> UnlabelledCandidates:
    """Return the features and terms of the fix candidates in a sample of the threads of `trackers`."""
    all_candidates: list[CandidateFeatures] = []
    thread_ids: list[int] = []
    tracker_counts: Counter[str] = Counter()
    for tracker in trackers:
        term_counts: Counter[str] = Counter()
        for thread in _sample_threads(tracker):
            thread_candidates = _extract_candidates(thread, tracker.boilerplate)
            thread_id = len(all_candidates)
            for candidate in thread_candidates:
                all_candidates.append(candidate)
                thread_ids.append(thread_id)
            term_counts.update(term for candidate in thread_candidates for term in candidate.terms)
        tracker_counts.update(term for term, count in term_counts.items() if count >= MIN_TERM_OCCURRENCES)

    feature_names = sorted({name for candidate in all_candidates for name in candidate.features})
    vocabulary = _select_vocabulary(tracker_counts, trackers)
    term_rows = (
        dict.fromkeys(candidate.terms, compute_term_value(candidate)) for candidate in all_candidates
    )
    return UnlabelledCandidates(
        feature_names=feature_names,
        feature_matrix=_build_matrix((candidate.features for candidate in all_candidates), feature_names),
        vocabulary=vocabulary,
        term_matrix=_build_matrix(term_rows, vocabulary),
        thread_ids=np.array(thread_ids),
    )


def fit_resolution_weights(
    examples: Sequence[LabelledThread], unlabelled: UnlabelledCandidates
) -> ResolutionWeights:
    """Return a model with feature weights fitted on `examples` and term weights fitted on `unlabelled`."""
    # Copied pages and chat threads have no state, close date or tags, so a stripped copy of each example is
    # added to the training set.
    stripped = [replace(example, thread=_strip_tracker_metadata(example.thread)) for example in examples]
    candidates_by_thread: list[list[CandidateFeatures]] = []
    labels: list[bool] = []
    for example in (*examples, *stripped):
        thread_candidates = _extract_candidates(example.thread, example.boilerplate)
        fix_comments = [example.thread.comments[index] for index in example.fix_comment_indexes]
        candidates_by_thread.append(thread_candidates)
        labels.extend(candidate.fix_candidate.post.comment in fix_comments for candidate in thread_candidates)

    teacher_features = [[candidate.features for candidate in group] for group in candidates_by_thread]
    teacher_weights = _fit_feature_weights(teacher_features, labels)
    term_model = ResolutionWeights({}, _fit_term_weights(teacher_weights, unlabelled))
    final_features = [
        [{**candidate.features, TERM_SCORE_FEATURE: term_model.score_terms(candidate)} for candidate in group]
        for group in candidates_by_thread
    ]
    return ResolutionWeights(_fit_feature_weights(final_features, labels), term_model.terms)


@click.command()
@click.argument("benchmark", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(benchmark: Path) -> None:
    """Fit on the labelled threads of BENCHMARK's trackers, except those that are held out."""
    splits, trackers = load_resolution_benchmark(benchmark)
    examples = [*splits["development"], *splits["benchmark"]]
    weights = fit_resolution_weights(examples, build_unlabelled_candidates(trackers))
    DEFAULT_WEIGHTS_PATH.write_text(json.dumps(asdict(weights), indent=0, sort_keys=True) + "\n", "utf-8")
    click.echo(f"Wrote {DEFAULT_WEIGHTS_PATH}")


def _sample_threads(tracker: TrackerCorpus) -> list[Entry]:
    """Return an evenly spaced sample of the unlabelled threads of `tracker` that have comments."""
    threads = [
        thread
        for thread in tracker.unlabelled_threads
        if 1 <= len(thread.comments) <= MAX_COMMENTS_PER_THREAD
    ]
    step = 1 + len(threads) // MAX_THREADS_PER_TRACKER
    return threads[::step]


def _select_vocabulary(tracker_counts: Counter[str], trackers: Sequence[TrackerCorpus]) -> list[str]:
    """Return the terms of `tracker_counts` that enough `trackers` use and that contain no project name."""
    project_names = {tracker.name for tracker in trackers}
    min_tracker_count = min(MIN_TRACKERS_PER_TERM, len(trackers))
    return sorted(
        term
        for term, count in tracker_counts.items()
        if count >= min_tracker_count and project_names.isdisjoint(term.split())
    )


def _strip_tracker_metadata(thread: Entry) -> Entry:
    return replace(thread, state=None, state_reason=None, closed=None, tags=())


def _extract_candidates(thread: Entry, boilerplate: frozenset[str]) -> list[CandidateFeatures]:
    """Return the fix candidates of `thread` with their features, ignoring the lines in `boilerplate`."""
    posts = parse_replies(thread, boilerplate)
    return extract_candidate_features(
        thread, ThreadAnalysis(thread, posts), find_duplicate_reference(thread, posts)
    )


def _fit_feature_weights(
    features_by_thread: list[list[FeatureValues]], labels: list[bool]
) -> dict[str, float]:
    """Fit a softmax over each thread's candidates and a "no fix" option, whose score is fixed at 0.

    `labels` has one value for each candidate in `features_by_thread`, true if it is a correct fix.
    """
    feature_names = _select_feature_names(features_by_thread)
    inputs = _build_matrix((row for rows in features_by_thread for row in rows), feature_names)
    thread_count = len(features_by_thread)
    thread_ids = np.repeat(np.arange(thread_count), [len(rows) for rows in features_by_thread])
    targets = np.array(labels, dtype=float)
    has_no_fix = np.bincount(thread_ids, targets, thread_count) == 0

    def compute_loss_and_gradient(weights: Float64Array) -> tuple[float, Float64Array]:
        scores = inputs @ weights
        odds = np.exp(scores)
        total_odds = 1 + np.bincount(thread_ids, odds, thread_count)
        correct_odds = has_no_fix + np.bincount(thread_ids, odds * targets, thread_count)
        softmax_loss = np.log(total_odds / correct_odds).sum()
        pointwise_loss = (np.logaddexp(0, scores) - targets * scores).sum()
        penalty = FEATURE_L2_PENALTY * weights @ weights / 2
        softmax_gradient = odds / total_odds[thread_ids] - odds * targets / correct_odds[thread_ids]
        score_gradient = softmax_gradient + POINTWISE_LOSS_WEIGHT * (expit(scores) - targets)
        loss = softmax_loss + POINTWISE_LOSS_WEIGHT * pointwise_loss + penalty
        return loss, inputs.T @ score_gradient + FEATURE_L2_PENALTY * weights

    result = minimize(compute_loss_and_gradient, np.zeros(len(feature_names)), jac=True, method="L-BFGS-B")
    return _build_weight_map(feature_names, result.x)


def _select_feature_names(features_by_thread: list[list[FeatureValues]]) -> list[str]:
    """Return the features that are nonzero in at least MIN_THREADS_PER_FEATURE of `features_by_thread`."""
    thread_counts: Counter[str] = Counter()
    for rows in features_by_thread:
        thread_counts.update({name for row in rows for name, value in row.items() if value})
    return sorted(name for name, count in thread_counts.items() if count >= MIN_THREADS_PER_FEATURE)


def _fit_term_weights(
    teacher_weights: dict[str, float], unlabelled: UnlabelledCandidates
) -> dict[str, float]:
    """Fit term weights by ridge regression on the probabilities that `teacher_weights` give `unlabelled`.

    The regression is repeated on the MAX_TERMS most important terms, and the weights are scaled so that the
    term score has a standard deviation of 1.
    """
    coefficients = np.array([teacher_weights.get(name, 0) for name in unlabelled.feature_names])
    odds = np.exp(unlabelled.feature_matrix @ coefficients)
    probabilities = odds / (1 + np.bincount(unlabelled.thread_ids, odds))[unlabelled.thread_ids]
    targets = probabilities - probabilities.mean()
    damping = TERM_L2_PENALTY**0.5

    weights, *_ = lsqr(unlabelled.term_matrix, targets, damp=damping)
    importance = np.abs(weights) * np.sqrt((unlabelled.term_matrix**2).sum(axis=0))
    selected_columns = np.sort(np.argsort(-importance)[:MAX_TERMS])
    selected_matrix = unlabelled.term_matrix[:, selected_columns]
    weights, *_ = lsqr(selected_matrix, targets, damp=damping)
    selected_terms = [unlabelled.vocabulary[column] for column in selected_columns]
    return _build_weight_map(selected_terms, weights / (selected_matrix @ weights).std())


def _build_matrix(rows: Iterable[FeatureValues], column_names: list[str]) -> csr_array:
    """Return `rows` as a sparse matrix, omitting each value whose name is not in `column_names`."""
    columns_by_name = {name: column for column, name in enumerate(column_names)}
    values: list[float] = []
    column_indexes: list[int] = []
    row_offsets = [0]
    for row in rows:
        names = [name for name in row if name in columns_by_name]
        values.extend(row[name] for name in names)
        column_indexes.extend(columns_by_name[name] for name in names)
        row_offsets.append(len(values))
    shape = (len(row_offsets) - 1, len(column_names))
    return csr_array((values, column_indexes, row_offsets), shape=shape, dtype=float)


def _build_weight_map(names: list[str], weights: Float64Array) -> dict[str, float]:
    """Return the rounded `weights` keyed by `names`, omitting those that round to zero."""
    rounded_weights = weights.round(WEIGHT_DECIMALS).tolist()
    return {name: weight for name, weight in zip(names, rounded_weights, strict=True) if weight}


if __name__ == "__main__":
    main()
