"""The `casebook tune` command."""

from importlib.util import find_spec
from math import inf
from pathlib import Path

import click

from eval.replay.duplicates import build_duplicate_queries, load_dated_threads
from eval.replay.ratings import load_feedback_queries, load_labelled_queries
from eval.replay.runner import get_query_timestamp
from eval.report.terminal import print_comparison
from eval.tuning import promotion
from eval.tuning.model_selection import (
    MIN_HELD_OUT_COUNT,
    PAIR_MEASURE,
    CandidateModel,
    evaluate_encoder,
    evaluate_refitted_weights,
    select_best_winner,
)
from eval.tuning.pairs import build_training_pairs, compare_encoders, split_pairs
from eval.tuning.split import QuerySplit, split_queries
from indexer.encoders.transformer import MODELS_EXTRA_HINT
from indexer.knowledge_base import KnowledgeBase
from indexer.settings import read_settings
from kb.errors import CasebookError
from service.answering.pipeline import AnswerPipeline
from service.cli.bootstrap import IndexSettings, open_knowledge_base
from service.cli.terminal.output import print_text, show_progress
from service.matching.weights import load_active_weights

MIN_PAIR_COUNT = 64


@click.command("tune")
@click.option("--encoder", is_flag=True, help="Adapt the embedding model instead. Needs the `models` extra.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    default=10,
    show_default=True,
    help="The longest that the encoder trains.",
)
@click.option(
    "--models",
    type=click.Path(exists=True, file_okay=False, writable=True, resolve_path=True, path_type=Path),
    help="Also save an adopted encoder in this directory, for CASEBOOK_ENCODER elsewhere.",
)
@click.option(
    "--latest", type=click.IntRange(1), default=600, show_default=True, help="How many duplicates to use."
)
@click.option("--undo", is_flag=True, help="Restore what was in use before the last tuning.")
@click.pass_obj
def tune_models(
    data_directory: Path, encoder: bool, minutes: float, models: Path | None, latest: int, undo: bool
) -> None:
    """Refit ranking and calibration on your duplicates, labels and feedback. Only a win is kept."""
    if undo and encoder:
        raise click.UsageError("--undo goes alone: it restores the encoder too, if that was tuned.")
    knowledge_base = open_knowledge_base(data_directory)
    with promotion.acquire_tuning_lock(knowledge_base):
        if undo:
            with show_progress() as progress:
                restored = promotion.undo_tuning(knowledge_base, progress)
            print_text(f"Restored the {' and the '.join(restored)} from before the last tuning.")
            return
        with show_progress() as progress:
            knowledge_base.upgrade_encoder(progress)
        queries = _load_queries(AnswerPipeline(knowledge_base), latest)
        if encoder:
            candidates = [_tune_encoder(knowledge_base, queries, 60 * minutes)]
        else:
            candidates = _tune_weights(knowledge_base, queries)
    changes = {candidate.name: candidate.changes for candidate in candidates}
    print_comparison(changes, "Held out, against what was in use")
    if (winner := select_best_winner(candidates)) is None:
        print_text("Nothing won clearly on the held-out part, so nothing was changed.")
        return
    print_text(f"Adopted: {winner.name}. `casebook tune --undo` takes it back.")
    if encoder and models:
        _export_active_encoder(knowledge_base, models)


command = tune_models


def _load_queries(pipeline: AnswerPipeline, duplicate_count: int) -> QuerySplit:
    """Return the queries from the latest `duplicate_count` duplicates, the labels and the feedback."""
    threads = load_dated_threads(pipeline.knowledge_base)
    rated = load_labelled_queries(pipeline.activity_database, threads) + load_feedback_queries(pipeline)
    return split_queries(build_duplicate_queries(threads, duplicate_count) + rated)


def _tune_weights(knowledge_base: KnowledgeBase, queries: QuerySplit) -> list[CandidateModel]:
    """Refit the weights on `queries`, promote the best winner, and return every candidate."""
    if len(queries.held_out) < MIN_HELD_OUT_COUNT:
        raise CasebookError(
            f"Too few duplicates, labels and rated answers to tune on: they give "
            f"{len(queries.training) + len(queries.held_out)} queries, and holding out a third takes about "
            f"{3 * MIN_HELD_OUT_COUNT}. Add some with `casebook label`."
        )
    print_text(f"Learning from {len(queries.training)} queries, with {len(queries.held_out)} held out.")
    baseline = knowledge_base.store.change_log.get_properties()
    active_weights = load_active_weights(baseline.get("weights"))
    with show_progress() as progress:
        candidates = evaluate_refitted_weights(knowledge_base, queries, active_weights, progress)
        if not candidates:
            raise CasebookError(
                "Too few of them have a right match to learn from. Add some with `casebook label`."
            )
        if winner := select_best_winner(candidates):
            promotion.promote_model(
                knowledge_base, baseline, {"weights": winner.weights.model_dump_json()}, progress
            )
    return candidates


def _tune_encoder(knowledge_base: KnowledgeBase, queries: QuerySplit, max_seconds: float) -> CandidateModel:
    """Train an encoder on what precedes the held-out `queries`, and promote it if it wins."""
    _validate_encoder_tuning(knowledge_base)
    has_queries = len(queries.held_out) >= MIN_HELD_OUT_COUNT
    cutoff_time = min(map(get_query_timestamp, queries.held_out)) if has_queries else inf
    pairs, held_out_pairs = split_pairs(build_training_pairs(knowledge_base, cutoff_time))
    if len(pairs) < MIN_PAIR_COUNT:
        raise CasebookError(
            f"The entries give {len(pairs)} pairs of texts to learn from, and training takes "
            f"{MIN_PAIR_COUNT}. Add more sources first."
        )
    print_text(f"Learning from {len(pairs)} pairs of texts, with {len(held_out_pairs)} held out.")
    # It imports PyTorch, which is optional.
    from eval.tuning.training import train_encoder

    baseline = knowledge_base.store.change_log.get_properties()
    load_encoder = knowledge_base.store.encoders.load_encoder
    with (
        show_progress() as progress,
        promotion.stage_encoder(
            knowledge_base, train_encoder(pairs, max_seconds, progress), progress
        ) as name,
    ):
        changes = evaluate_encoder(knowledge_base, queries.held_out, name, progress) if has_queries else {}
        if change := compare_encoders(load_encoder(baseline["encoder"]), load_encoder(name), held_out_pairs):
            changes[PAIR_MEASURE] = change
        candidate = CandidateModel("encoder", load_active_weights(baseline.get("weights")), changes)
        if candidate.is_winner:
            promotion.promote_model(knowledge_base, baseline, {"encoder": name}, progress)
    return candidate


def _validate_encoder_tuning(knowledge_base: KnowledgeBase) -> None:
    if not find_spec("sentence_transformers"):
        raise CasebookError(f"To tune the encoder, {MODELS_EXTRA_HINT}")
    if read_settings(IndexSettings, knowledge_base.data_directory).encoder:
        raise CasebookError(
            "CASEBOOK_ENCODER is set, so the next sync would replace a tuned encoder. Unset it wherever "
            "this knowledge base is synced: the encoder in use stays."
        )


def _export_active_encoder(knowledge_base: KnowledgeBase, parent_directory: Path) -> None:
    name = knowledge_base.store.change_log.get_properties()["encoder"]
    directory = parent_directory / name.replace(":", "-")
    knowledge_base.store.encoders.get_model(name).save_files(directory)
    print_text(f"Saved the encoder in {directory}.")
