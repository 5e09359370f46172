"""The model of a curator's correction."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

CorrectionKind = Literal["hide-entry", "hide-step", "pick-fix", "not-this-error", "notice"]


def get_utc_timestamp() -> str:
    """Return the current UTC time in ISO 8601, a format whose strings sort chronologically."""
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True, slots=True)
class Correction:
    """A row of `corrections`. It refers to an entry by id and to a span by text, so it survives a sync."""

    id: int
    kind: CorrectionKind
    # The entry's id, and its title when the correction was created. A notice has neither.
    entry: str | None
    title: str
    # The URL of the entry, step or comment.
    url: str
    # The text of the step, comment or notice.
    text: str
    # The error line as a template, with `<*>` for each variable part.
    error: str
    until: str | None
    # Whether a notice is hidden from public principals.
    internal: bool
    made_by: str
    made_at: str
    undone_by: str | None
    undone_at: str | None

    @property
    def state(self) -> Literal["active", "undone", "expired"]:
        """Return the state of the correction at the current time."""
        if self.undone_at:
            return "undone"
        if self.until and self.until <= get_utc_timestamp():
            return "expired"
        return "active"
