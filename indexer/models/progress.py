"""Define how a long-running operation reports its progress and its result to an interface."""

from collections.abc import Callable
from dataclasses import dataclass, field

from indexer.models.source_events import SkippedItem

# Called with the stage's name, the completed count, and the total count or None if it is unknown.
ProgressCallback = Callable[[str, int, int | None], None]


def ignore_progress(stage: str, completed_count: int, total_count: int | None) -> None:
    """Discard a progress update for `stage`. This is the default ProgressCallback."""


@dataclass
class SyncReport:
    """Count the entries that one sync of `source` added, changed, removed and left unchanged."""

    source: str
    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: list[SkippedItem] = field(default_factory=list)
    # The error that ended the event stream early. The events before it were applied.
    error: str | None = None
