"""Implement `casebook eval`, which scores answers against labelled queries or duplicate links."""

from collections.abc import Sequence
from pathlib import Path

import click
from pydantic import ValidationError

from eval.comparison import Comparison, compare_runs, list_regressions
from eval.replay.duplicates import MIN_RELIABLE_DUPLICATES, build_duplicate_queries, load_dated_threads
from eval.replay.ratings import LABELLED_KIND, load_labelled_queries
from eval.replay.runner import APPROXIMATION_NOTE, run_point_in_time
from eval.report.evaluation import CASEBOOK_SYSTEM, Evaluation, SavedRun, read_saved_run, score_runs
from eval.report.terminal import print_evaluation
from eval.scoring.queries import LabelledQuery, read_queries
from eval.scoring.runs import Outcome, run_queries
from indexer.formats.decoding import decode_text
from indexer.knowledge_base import KnowledgeBase
from kb.errors import CasebookError
from service.answering.pipeline import AnswerPipeline
from service.cli.bootstrap import open_knowledge_base, open_pipeline
from service.cli.terminal.output import print_json, show_progress
from service.matching.weights import FEATURE_VERSION, Weights

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_LABELLING_HINT = "Run `casebook label` to mark the first matches of recent threads right or wrong."


@click.command("eval")
@click.argument("queries_path", metavar="[QUERIES.jsonl]", type=_EXISTING_FILE, required=False)
@click.option("--from-duplicates", is_flag=True, help="Replay the tracker's duplicates and labelled threads.")
@click.option(
    "--latest",
    "max_duplicates",
    type=click.IntRange(1),
    default=300,
    show_default=True,
    help="How many duplicates to replay.",
)
@click.option("--as-asked", is_flag=True, help="Hide all that is later than each query's `asked_at`.")
@click.option(
    "--baselines/--no-baselines",
    "include_baselines",
    default=True,
    help="Also run embeddings, BM25 and their hybrid. A replay has none.",
)
@click.option(
    "--weights",
    "weights_path",
    metavar="WEIGHTS.json",
    type=_EXISTING_FILE,
    help="Try these in place of the ones in use.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each query's outcome.")
@click.option(
    "--html",
    "html_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a report with curves and misses.",
)
@click.option(
    "--compare",
    "saved_run_path",
    metavar="OLD.json",
    type=_EXISTING_FILE,
    help="Compare with a run saved by --json.",
)
@click.option("--fail-on-regression", is_flag=True, help="Exit with 1 if a measure is clearly worse.")
@click.pass_obj
def evaluate_queries(
    data_directory: Path,
    queries_path: Path | None,
    from_duplicates: bool,
    max_duplicates: int,
    as_asked: bool,
    include_baselines: bool,
    weights_path: Path | None,
    as_json: bool,
    html_path: Path | None,
    saved_run_path: Path | None,
    fail_on_regression: bool,
) -> None:
    """Measure the answers on labelled queries, or on your tracker's own duplicates."""
    if bool(queries_path) == from_duplicates:
        raise click.UsageError("Give either QUERIES.jsonl or --from-duplicates.")
    if fail_on_regression and not saved_run_path:
        raise click.UsageError("--fail-on-regression needs --compare OLD.json.")
    if html_path and not html_path.parent.is_dir():
        raise CasebookError(f"{html_path} cannot be written: there is no folder {html_path.parent}.")
    is_replay = as_asked or from_duplicates
    saved_run = read_saved_run(saved_run_path) if saved_run_path else None
    if saved_run and saved_run.as_asked != is_replay:
        raise CasebookError(f"Only one of this run and {saved_run_path} is a replay. Run both the same way.")
    weights = _read_weights(weights_path) if weights_path else None

    if queries_path:
        queries = read_queries(queries_path)
        pipeline = open_pipeline(data_directory)
    else:
        pipeline = AnswerPipeline(open_knowledge_base(data_directory))
        queries = _build_tracker_queries(pipeline, max_duplicates)
    outcomes_by_system = _run_systems(
        pipeline.knowledge_base, queries, weights, is_replay=is_replay, include_baselines=include_baselines
    )
    outcomes = outcomes_by_system[CASEBOOK_SYSTEM]

    notes = _build_duplicate_notes(outcomes) if from_duplicates else []
    if is_replay:
        notes.append(f"Each query saw only what was there when it was asked. {APPROXIMATION_NOTE}")
    comparison = None
    if saved_run:
        comparison, comparison_note = _compare_with_saved_run(saved_run, outcomes)
        notes.append(comparison_note)
    evaluation = Evaluation(is_replay, outcomes, score_runs(outcomes_by_system), notes, comparison)

    if as_json:
        print_json(evaluation.to_json())
    else:
        print_evaluation(evaluation)
    if html_path:
        _write_html_report(html_path, evaluation, pipeline.knowledge_base)
    if fail_on_regression and comparison:
        regressed_metrics = list_regressions(comparison)
        if regressed_metrics:
            raise CasebookError(f"Worse than {saved_run_path}: {', '.join(regressed_metrics)}.")


def _build_tracker_queries(pipeline: AnswerPipeline, max_duplicates: int) -> list[LabelledQuery]:
    """Return the queries for the most recent `max_duplicates` duplicates and for every labelled thread."""
    threads = load_dated_threads(pipeline.knowledge_base)
    if not threads:
        raise CasebookError("There are no threads with dates to replay. Add a tracker with `casebook add`.")
    queries = build_duplicate_queries(threads, max_duplicates) + load_labelled_queries(
        pipeline.activity_database, threads
    )
    if not queries:
        raise CasebookError(
            f"Too few duplicate links: none of the {len(threads)} threads is marked as a duplicate. "
            f"{_LABELLING_HINT}"
        )
    return queries


def _run_systems(
    knowledge_base: KnowledgeBase,
    queries: Sequence[LabelledQuery],
    weights: Weights | None,
    *,
    is_replay: bool,
    include_baselines: bool,
) -> dict[str, list[Outcome]]:
    """Run `queries` against `knowledge_base`, and return the outcomes by system. A replay has no baselines.

    `weights` replaces the active weights unless it is None.
    """
    if is_replay:
        with show_progress() as progress:
            return {CASEBOOK_SYSTEM: run_point_in_time(knowledge_base, queries, weights, progress)}
    outcomes_by_system = {CASEBOOK_SYSTEM: run_queries(AnswerPipeline(knowledge_base, weights), queries)}
    if include_baselines:
        # Imported here so that bm25s is loaded only when the baselines run.
        from eval.scoring.baselines import run_baselines

        outcomes_by_system |= run_baselines(knowledge_base, queries)
    return outcomes_by_system


def _build_duplicate_notes(outcomes: Sequence[Outcome]) -> list[str]:
    """Return notes on the number of duplicates in `outcomes`, with a warning if the sample is too small."""
    is_answerable_by_url = {
        outcome.query.url: bool(outcome.query.relevant)
        for outcome in outcomes
        if outcome.query.kind != LABELLED_KIND
    }
    duplicate_count = len(is_answerable_by_url)
    answerable_count = sum(is_answerable_by_url.values())
    notes = [
        f"Duplicates replayed: {duplicate_count}. With an earlier thread to find: {answerable_count}. "
        "Links miss many true matches, so precision is understated."
    ]
    if answerable_count < MIN_RELIABLE_DUPLICATES:
        notes.append(
            f"Too few duplicate links for firm figures, which take about {MIN_RELIABLE_DUPLICATES}. "
            f"{_LABELLING_HINT}"
        )
    return notes


def _compare_with_saved_run(saved_run: SavedRun, outcomes: Sequence[Outcome]) -> tuple[Comparison, str]:
    """Return the comparison of `outcomes` with `saved_run`, and a note on how many queries they share."""
    pairs = saved_run.pair_outcomes(outcomes)
    if not pairs:
        raise CasebookError("The two runs have no query in common. Save the old one again with --json.")
    note = f"Queries compared: {len(pairs)}, of {len(saved_run.queries)} then and {len(outcomes)} now."
    return compare_runs(pairs), note


def _read_weights(path: Path) -> Weights:
    """Return the weights at `path`. Raise CasebookError if they are invalid or of another feature version."""
    try:
        weights = Weights.model_validate_json(decode_text(path.read_bytes()))
    except ValidationError as error:
        raise CasebookError(f"{path} holds no weights: {error.errors()[0]['msg']}.") from error
    if weights.feature_version != FEATURE_VERSION:
        raise CasebookError(f"{path} was fitted on another Casebook's features. Fit it again.")
    return weights


def _write_html_report(path: Path, evaluation: Evaluation, knowledge_base: KnowledgeBase) -> None:
    """Write the HTML report of `evaluation` to `path`, with entry titles from `knowledge_base`."""
    # Imported here so that Jinja is loaded only for --html.
    from eval.report.page import render_page

    try:
        path.write_text(render_page(evaluation, knowledge_base.store.entries), encoding="utf-8")
    except OSError as error:
        raise CasebookError(f"{path} cannot be written: {error.strerror}.") from error
