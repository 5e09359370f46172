"""One turn of a conversation, as the interfaces display it."""

from dataclasses import dataclass
from datetime import datetime

from service.models.answer import Answer


@dataclass(frozen=True, slots=True)
class Turn:
    """A past message and its answer."""

    # The redacted excerpt. None if it is not stored, or if the principal may not read it.
    text: str | None
    answer: Answer
    asked_at: datetime
    is_follow_up: bool
    principal_name: str | None
