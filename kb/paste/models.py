"""Define the result of parsing a paste."""

from dataclasses import dataclass
from typing import Literal

# cause: states the reason for a failure.
# wrapper: states only that something failed.
# detail: continues or explains an error.
# warning: may be unrelated to the failure.
# plain: not an error. It is returned as the best available line of a text that has no error.
LineRole = Literal["cause", "wrapper", "detail", "warning", "plain"]


@dataclass(frozen=True, slots=True)
class Line:
    """Represent one redacted message, without colour codes or log prefixes."""

    # The line number in the paste, starting at 1.
    number: int
    text: str
    role: LineRole = "plain"
    # How strongly the line identifies the failure, from 0 to 1. Weights are comparable between pastes.
    weight: float = 0.0


@dataclass(frozen=True, slots=True)
class Paste:
    """Represent a parsed error message, log or question."""

    # The cleaned, redacted text without duplicate lines. For a long log, only the context of its failures.
    text: str
    # The key lines, highest weight first. Never empty.
    lines: tuple[Line, ...]
    # The key lines of each independent failure. The first failure contains `lines[0]`.
    failures: tuple[tuple[Line, ...], ...]
    # The function names in the stack trace of the first failure, innermost first.
    frames: tuple[str, ...]
    # Whether the text is natural language with little or no program output.
    is_prose: bool
