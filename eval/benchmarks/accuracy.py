"""Measure ranking and verdict accuracy: `python -m eval.benchmarks.accuracy BENCHMARK`.

Each set is scored with weights that are fitted on the other sets.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

import click
import numpy as np

from eval.datasets.benchmark_sets import cache_option
from eval.datasets.tracker_labels import get_match_labels, get_report_id
from eval.datasets.training_data import LabelledSet, fit_rankers, fit_weights, open_training_sets, set_option
from eval.fitting.examples import retrieve_queries
from eval.replay.runner import replay_queries
from eval.scoring.baselines import run_baselines
from eval.scoring.metrics import compute_calibration_error
from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome, run_queries
from eval.scoring.scores import estimate_proportion, score_kinds, score_systems
from eval.scoring.tables import format_estimate, print_scores
from indexer.search.hashing import hash_url
from service.answering.pipeline import AnswerPipeline

# The labels of these trackers are weaker than duplicate links, so no pooled result includes them.
UNPOOLED_SET_NAMES = {"slicer"}
# The name prefixes of the features that each ablation omits.
ABLATIONS = {
    "nothing": (),
    "links and counts": ("people", "citations", "cited_", "cites_", "is_"),
    "vectors": ("similarity", "projected_similarity"),
    "line alignment": ("title_", "lead_in", "lead_held", "lead_by", "symptom_", "reply_", "lines_", "other_"),
    "frames and marks": ("frames_", "marks_"),
}
REPLAY_ABLATION_NAMES = ("nothing", "links and counts")


@click.command()
@click.argument("benchmark", type=click.Path(exists=True, file_okay=False, path_type=Path))
@set_option
@click.option(
    "--baselines",
    "include_baselines",
    is_flag=True,
    help="Also run the baselines. Their first embedding is slow.",
)
@click.option(
    "--ablations", "include_ablations", is_flag=True, help="Also rank with each group of features left out."
)
@click.option(
    "--as-asked", "replay_names", multiple=True, help="Also replay this tracker with the future hidden."
)
@cache_option
def main(
    benchmark: Path,
    set_names: tuple[str, ...],
    include_baselines: bool,
    include_ablations: bool,
    replay_names: tuple[str, ...],
    cache: Path,
) -> None:
    """Score each selected set in BENCHMARK, and the trackers pooled. `slicer` is never pooled."""
    pooled_names = [name for name in set_names if name not in UNPOOLED_SET_NAMES]
    for name in replay_names:
        if name not in pooled_names:
            raise click.BadParameter(
                f'"{name}" is not one of the selected sets that can be pooled: {", ".join(pooled_names)}.',
                param_hint="--as-asked",
            )
    with open_training_sets(benchmark, set_names, cache) as labelled_sets:
        trackers = [
            labelled_set
            for labelled_set in labelled_sets
            if labelled_set.is_tracker and labelled_set.name in pooled_names
        ]
        _print_accuracy(labelled_sets, trackers, include_baselines=include_baselines)
        if include_ablations:
            _print_ablations(labelled_sets, trackers)
        if replay_names:
            _print_replays(labelled_sets, [tracker for tracker in trackers if tracker.name in replay_names])


def _print_accuracy(
    labelled_sets: Sequence[LabelledSet], trackers: Sequence[LabelledSet], *, include_baselines: bool
) -> None:
    """Print the scores of each of `labelled_sets`, then the pooled scores and calibration of `trackers`."""
    pooled_outcomes: defaultdict[str, list[Outcome]] = defaultdict(list)
    cross_tracker_outcomes: list[Outcome] = []
    for test_set in labelled_sets:
        weights = fit_weights(_exclude_set(labelled_sets, test_set), _is_held_out)
        pipeline = AnswerPipeline(test_set.knowledge_base, weights)
        outcomes_by_system = {"casebook": run_queries(pipeline, test_set.queries)}
        if include_baselines:
            outcomes_by_system |= run_baselines(test_set.knowledge_base, test_set.queries)
        print_scores(score_systems(outcomes_by_system), test_set.name)
        if test_set in trackers:
            for system, outcomes in outcomes_by_system.items():
                pooled_outcomes[system] += outcomes
            for other_tracker in _exclude_set(trackers, test_set):
                pastes = [query for query in other_tracker.queries if query.kind == "paste"]
                cross_tracker_outcomes += run_queries(pipeline, pastes)

    print_scores(score_systems(pooled_outcomes), "Trackers pooled:")
    _print_calibration(pooled_outcomes["casebook"])
    known_rate = estimate_proportion([outcome.verdict == "known" for outcome in cross_tracker_outcomes])
    paste_count = len(cross_tracker_outcomes)
    click.echo(f"`known` for another tracker's pastes: {format_estimate(known_rate)} of {paste_count}")


def _exclude_set(labelled_sets: Sequence[LabelledSet], excluded_set: LabelledSet) -> list[LabelledSet]:
    return [labelled_set for labelled_set in labelled_sets if labelled_set is not excluded_set]


def _is_held_out(query: LabelledQuery) -> bool:
    """Return whether `query` is in the half of the reports that is reserved for measuring calibration."""
    return crc32(get_report_id(query).encode()) % 2 == 1


def _print_calibration(outcomes: Sequence[Outcome]) -> None:
    """Print the calibration error and the precision and recall of `known` on the held-out `outcomes`."""
    held_out_outcomes = [outcome for outcome in outcomes if outcome.urls and _is_held_out(outcome.query)]
    confidences = []
    labels = []
    precision_results = []
    recall_results = []
    for outcome in held_out_outcomes:
        is_same_problem = get_match_labels(outcome.query).get(hash_url(outcome.urls[0]))
        if is_same_problem is None:
            continue
        confidences.append(outcome.confidence)
        labels.append(is_same_problem)
        if outcome.verdict == "known":
            precision_results.append(is_same_problem)
        if is_same_problem:
            recall_results.append(outcome.verdict == "known")

    calibration_error = compute_calibration_error(np.array(confidences), np.array(labels))
    precision = format_estimate(estimate_proportion(precision_results))
    recall = format_estimate(estimate_proportion(recall_results))
    click.echo(
        f"Held-out model labels: {len(labels)} first matches of {len(held_out_outcomes)} queries are labelled"
    )
    click.echo(f"  calibration error {calibration_error:.3f}")
    click.echo(f"  `known` precision {precision} of {len(precision_results)}, recall {recall}")


def _print_ablations(labelled_sets: Sequence[LabelledSet], trackers: Sequence[LabelledSet]) -> None:
    """Print the pooled hit rates of `trackers` for each ablation, fitting on the other `labelled_sets`.

    Only the ranker runs: duplicates are not collapsed and matches are not classified.
    """
    for ablation_name, excluded_prefixes in ABLATIONS.items():
        outcomes = []
        for tracker in trackers:
            rankers = fit_rankers(_exclude_set(labelled_sets, tracker), excluded_prefixes)
            outcomes += [
                retrieved_query.rank_candidates(rankers[retrieved_query.query_type])
                for retrieved_query in tracker.retrieved_queries
                if retrieved_query.query.relevant
            ]
        _print_hit_rates(f"Without {ablation_name}", outcomes)


def _print_replays(labelled_sets: Sequence[LabelledSet], trackers: Sequence[LabelledSet]) -> None:
    """Print the pooled point-in-time hit rates of `trackers`, fitting on the other `labelled_sets`."""
    outcomes_by_ablation: dict[str, list[Outcome]] = {name: [] for name in REPLAY_ABLATION_NAMES}
    for tracker in trackers:
        training_sets = _exclude_set(labelled_sets, tracker)
        rankers_by_ablation = {
            name: fit_rankers(training_sets, ABLATIONS[name]) for name in REPLAY_ABLATION_NAMES
        }
        answerable_queries = [query for query in tracker.queries if query.relevant]
        for step in replay_queries(tracker.knowledge_base, answerable_queries):
            for retrieved_query in retrieve_queries([step.query], step.index):
                for ablation_name, rankers in rankers_by_ablation.items():
                    outcome = retrieved_query.rank_candidates(rankers[retrieved_query.query_type])
                    outcomes_by_ablation[ablation_name].append(outcome)
    for ablation_name, outcomes in outcomes_by_ablation.items():
        _print_hit_rates(f"As asked, without {ablation_name}", outcomes)


def _print_hit_rates(title: str, outcomes: Sequence[Outcome]) -> None:
    """Print `title` and the hit@1 and hit@5 of `outcomes` for each query kind, on one line."""
    hit_rates = [
        f"{kind} {format_estimate(estimates['hit@1'])} / {estimates['hit@5'].value:.3f}"
        for kind, estimates in score_kinds(outcomes).items()
    ]
    click.echo(f"{title}: {'; '.join(hit_rates)}")


if __name__ == "__main__":
    main()
