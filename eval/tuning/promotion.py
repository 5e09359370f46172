"""Promotes tuned weights and encoders to active use, and undoes that. Either is one transaction."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from indexer.encoders.static import StaticModelData
from indexer.ingestion.embedding import activate_encoder, embed_all_entries
from indexer.knowledge_base import KnowledgeBase
from indexer.models.progress import ProgressCallback
from kb.errors import CasebookError

# For each tuning, oldest first, this property holds the values of the properties that it replaced.
HISTORY_PROPERTY = "before_tuning"
# Every snapshot reads the history, and each step may hold an encoder.
MAX_UNDO_COUNT = 10
ENCODERS_DIRECTORY_NAME = "encoders"

PropertyValues = Mapping[str, str | None]


@contextmanager
def acquire_tuning_lock(knowledge_base: KnowledgeBase) -> Iterator[None]:
    """Lock out other tunings of `knowledge_base`. On exit, delete the encoders that are no longer needed."""
    lock = FileLock(knowledge_base.data_directory / "tune.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise CasebookError("Another `casebook tune` is running here. Wait for it to end.") from None
    try:
        yield
    finally:
        try:
            _delete_unused_encoders(knowledge_base)
        finally:
            lock.release()


@contextmanager
def stage_encoder(
    knowledge_base: KnowledgeBase, model: StaticModelData, progress: ProgressCallback
) -> Iterator[str]:
    """Store `model` and its vectors beside those in use, so that replays embed nothing. Yield its name."""
    try:
        with knowledge_base.begin_write(progress):
            encoder = knowledge_base.store.encoders.add_model(model)
            embed_all_entries(knowledge_base.store, encoder, progress)
        yield encoder
    finally:
        with knowledge_base.begin_write(progress):
            knowledge_base.store.vectors.delete_unused(
                knowledge_base.store.change_log.get_properties()["encoder"]
            )


def promote_model(
    knowledge_base: KnowledgeBase,
    baseline: PropertyValues,
    values: PropertyValues,
    progress: ProgressCallback,
) -> None:
    """Set the properties in `values`, unless the encoder or the weights differ from those in `baseline`."""
    with knowledge_base.begin_write(progress):
        properties = knowledge_base.store.change_log.get_properties()
        if any(properties.get(name) != baseline.get(name) for name in ("encoder", "weights")):
            raise CasebookError("The encoder or the weights changed meanwhile. Run `casebook tune` again.")
        history = [*_parse_history(properties), {name: properties.get(name) for name in values}]
        _set_active_model(knowledge_base, values, history[-MAX_UNDO_COUNT:], progress)


def undo_tuning(knowledge_base: KnowledgeBase, progress: ProgressCallback) -> list[str]:
    """Restore the properties that the last tuning replaced, and return their names."""
    with knowledge_base.begin_write(progress):
        if not (history := _parse_history(knowledge_base.store.change_log.get_properties())):
            raise CasebookError("There is no tuning to undo.")
        _set_active_model(knowledge_base, history[-1], history[:-1], progress)
    return list(history[-1])


def _set_active_model(
    knowledge_base: KnowledgeBase,
    values: PropertyValues,
    history: list[PropertyValues],
    progress: ProgressCallback,
) -> None:
    properties = {**values, HISTORY_PROPERTY: json.dumps(history)}
    if encoder := properties.pop("encoder", None):
        embed_all_entries(knowledge_base.store, encoder, progress)
        activate_encoder(knowledge_base.store, encoder, **properties)
    else:
        knowledge_base.store.change_log.set_properties(**properties)


def _delete_unused_encoders(knowledge_base: KnowledgeBase) -> None:
    """Delete the tuned encoders that are neither in use nor in the history, in the database and on disk."""
    properties = knowledge_base.store.change_log.get_properties()
    used_names = {values.get("encoder") or "" for values in (properties, *_parse_history(properties))}
    knowledge_base.store.encoders.delete_unused(used_names)
    # A knowledge base in format 0006 kept its tuned encoders in directories.
    for directory in (knowledge_base.data_directory / ENCODERS_DIRECTORY_NAME).glob("tuned-*"):
        if directory.name not in {Path(name).name for name in used_names}:
            shutil.rmtree(directory)


def _parse_history(properties: Mapping[str, str]) -> list[PropertyValues]:
    history: list[PropertyValues] = json.loads(properties.get(HISTORY_PROPERTY, "[]"))
    return history
