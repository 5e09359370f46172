"""Score resolution extraction on labelled threads: `python -m eval.benchmarks.resolutions BENCHMARK`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import click

from eval.benchmarks.fit_resolutions import (
    UnlabelledCandidates,
    build_unlabelled_candidates,
    fit_resolution_weights,
)
from eval.datasets.labelled_threads import LabelledThread, load_resolution_benchmark
from eval.scoring.metrics import compute_wilson_interval
from kb.entries import Entry, Quote, Resolution, Step
from kb.threads import parse_thread
from kb.threads.model import ResolutionWeights, load_default_weights

FOLD_COUNT = 5


@dataclass(frozen=True, slots=True)
class Prediction:
    """A parsed thread, which contains the extracted resolution, and its expected labels."""

    thread: Entry
    expected: LabelledThread

    @property
    def resolution(self) -> Resolution:
        """Return the resolution that was extracted for the thread's first problem."""
        return self.thread.problems[0].resolution

    @property
    def is_first_step_correct(self) -> bool:
        """Return whether the first extracted step cites a comment that is labelled as the fix."""
        return self._has_citation(self.resolution.steps[:1], self.expected.fix_comment_indexes)

    def has_failed_advice(self, quotes: Iterable[Step | Quote]) -> bool:
        """Return whether any of `quotes` cites a comment that is labelled as failed advice."""
        return self._has_citation(quotes, self.expected.failed_comment_indexes)

    def _has_citation(self, quotes: Iterable[Step | Quote], comment_indexes: frozenset[int]) -> bool:
        """Return whether any of `quotes` cites a comment whose index is in `comment_indexes`."""
        cited_urls = {quote.citation.url for quote in quotes}
        return any(
            index in comment_indexes and comment.url in cited_urls
            for index, comment in enumerate(self.thread.comments)
        )


def predict_resolutions(examples: Iterable[LabelledThread], weights: ResolutionWeights) -> list[Prediction]:
    """Extract the resolution of each of `examples` with `weights`."""
    return [
        Prediction(parse_thread(example.thread, example.boilerplate, weights), example)
        for example in examples
    ]


def cross_validate_splits(
    splits: dict[str, list[LabelledThread]], unlabelled: UnlabelledCandidates
) -> dict[str, list[Prediction]]:
    """Return a prediction for each thread in `splits`, made with weights fitted on the other folds."""
    predictions: dict[str, list[Prediction]] = {split_name: [] for split_name in splits}
    for fold in range(FOLD_COUNT):
        training_examples = [
            example
            for examples in splits.values()
            for index, example in enumerate(examples)
            if index % FOLD_COUNT != fold
        ]
        weights = fit_resolution_weights(training_examples, unlabelled)
        for split_name, examples in splits.items():
            predictions[split_name].extend(predict_resolutions(examples[fold::FOLD_COUNT], weights))
    return predictions


def score_predictions(predictions: list[Prediction]) -> dict[str, list[bool]]:
    """Return, by metric name, a result for each thread or step in `predictions` that the metric covers."""
    with_failed_advice = [
        prediction for prediction in predictions if prediction.expected.failed_comment_indexes
    ]
    statuses = [(prediction.resolution.status, prediction.expected.status) for prediction in predictions]
    return {
        "first step from a right comment": [
            prediction.is_first_step_correct
            for prediction in predictions
            if prediction.expected.status != "unresolved"
        ],
        "resolved or not": [
            (actual == "unresolved") == (expected == "unresolved") for actual, expected in statuses
        ],
        "right, where a step is given": [
            prediction.is_first_step_correct for prediction in predictions if prediction.resolution.steps
        ],
        "failed advice offered as the fix": [
            prediction.has_failed_advice(prediction.resolution.steps) for prediction in with_failed_advice
        ],
        "failed advice listed": [
            prediction.has_failed_advice(prediction.resolution.did_not_work)
            for prediction in with_failed_advice
        ],
        "confirmed: precision": [
            expected == "confirmed" for actual, expected in statuses if actual == "confirmed"
        ],
        "confirmed: recall": [
            actual == "confirmed" for actual, expected in statuses if expected == "confirmed"
        ],
        "verbatim steps": [
            _is_verbatim(step, prediction.thread)
            for prediction in predictions
            for step in _list_steps(prediction.thread)
        ],
    }


@click.command()
@click.argument("benchmark", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(benchmark: Path) -> None:
    """Score BENCHMARK's labelled threads, with 95% intervals. Those fitted on are cross-validated."""
    splits, trackers = load_resolution_benchmark(benchmark)
    held_out_examples = splits.pop("held-out", [])
    predictions_by_split = {"held-out": predict_resolutions(held_out_examples, load_default_weights())}
    predictions_by_split |= cross_validate_splits(splits, build_unlabelled_candidates(trackers))
    for split_name, predictions in predictions_by_split.items():
        click.echo(f"{split_name}: {len(predictions)} threads")
        for metric_name, results in score_predictions(predictions).items():
            click.echo(_format_metric(metric_name, results))


def _format_metric(metric_name: str, results: list[bool]) -> str:
    """Return a line with the number of true `results`, their proportion and its confidence interval."""
    success_count = sum(results)
    trial_count = len(results)
    proportion = ""
    if trial_count:
        low, high = compute_wilson_interval(success_count, trial_count)
        proportion = f"{success_count / trial_count:.2f} ({low:.2f} to {high:.2f})"
    return f"  {metric_name:<34}{success_count:>4} of {trial_count:<4} {proportion}"


def _list_steps(thread: Entry) -> list[Step]:
    """Return the steps of every resolution and alternative remedy in `thread`."""
    steps: list[Step] = []
    for problem in thread.problems:
        steps.extend(problem.resolution.steps)
        for remedy in problem.resolution.alternatives:
            steps.extend(remedy.steps)
    return steps


def _is_verbatim(step: Step, thread: Entry) -> bool:
    """Return whether the text of `step` is a nonempty substring of the post of `thread` that it cites."""
    texts_by_url = {thread.url: thread.text} | {comment.url: comment.text for comment in thread.comments}
    return bool(step.text) and step.text in texts_by_url[step.citation.url]


if __name__ == "__main__":
    main()
