"""Insert checkpoints into a tracker's event stream, so that an interrupted sync can resume."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from indexer.models.source_events import Checkpoint, SourceEventStream
from kb.entries import Entry
from kb.errors import CasebookError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_ENTRIES_PER_CHECKPOINT = 1000


def insert_checkpoints(events: SourceEventStream, cursor: DataclassInstance) -> SourceEventStream:
    """Yield `events`, with a Checkpoint at regular intervals and when the stream ends or fails.

    `cursor` is a dataclass that the producer of `events` updates. Each Checkpoint has its current value.
    """
    entry_count = 0
    try:
        for event in events:
            yield event
            if isinstance(event, Entry):
                entry_count += 1
                if entry_count % _ENTRIES_PER_CHECKPOINT == 0:
                    yield _build_checkpoint(cursor)
    except CasebookError:
        yield _build_checkpoint(cursor)
        raise
    yield _build_checkpoint(cursor)


def _build_checkpoint(cursor: DataclassInstance) -> Checkpoint:
    return Checkpoint(json.dumps(asdict(cursor), separators=(",", ":")))
