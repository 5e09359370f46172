"""The Answer model, which every interface renders.

Its JSON form is public: fields may be added but never renamed. Class docstrings are OpenAPI descriptions.
"""

from dataclasses import dataclass, field
from typing import Literal

from kb.entries import Kind, Quote, Remedy, Resolution

Verdict = Literal["known", "related", "unknown"]


@dataclass(frozen=True, slots=True)
class ErrorLine:
    """A decisive line, numbered as in the paste."""

    number: int
    text: str


@dataclass(frozen=True, slots=True)
class Error:
    """What was read from the paste. The most decisive line comes first."""

    lines: tuple[ErrorLine, ...]
    environment: dict[str, str]


@dataclass(frozen=True, slots=True)
class MatchedLine:
    """A line of the paste beside the line of the entry that it matched."""

    yours: str
    theirs: str


@dataclass(frozen=True, slots=True)
class Match:
    """An entry that came close. `confidence` is the probability that it is the same problem."""

    id: str
    kind: Kind
    source: str
    title: str
    url: str
    confidence: float
    why: tuple[MatchedLine, ...]
    cause: Quote | None
    resolution: Resolution
    notes: tuple[str, ...]
    duplicates: tuple[str, ...]
    date: str | None = None
    seen_on: dict[str, str] = field(default_factory=dict)
    fixed_in: dict[str, str] = field(default_factory=dict)
    # The zero-based index of the matched problem in the entry.
    problem: int = 0
    # The remedies that the user has tried in this conversation, which are removed from `resolution`.
    tried: tuple[Remedy, ...] = ()


@dataclass(frozen=True, slots=True)
class Notice:
    """A curator's word on this error, in plain text, until a time in ISO 8601."""

    id: int
    text: str
    until: str


@dataclass(frozen=True, slots=True)
class Failure:
    """One failure in a paste, and what is known about it."""

    verdict: Verdict
    confidence: float
    error: Error
    question: str | None
    matches: tuple[Match, ...]


@dataclass(frozen=True, slots=True)
class Answer(Failure):
    """`known` is the same problem, `related` is worth reading, and under `unknown` nothing matches."""

    id: str
    conversation: str | None = None
    other_failures: tuple[Failure, ...] = ()
    # The generated reply to a follow-up, in plain text.
    reply: str | None = None
    notices: tuple[Notice, ...] = ()
