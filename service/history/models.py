"""The stored form of an answer.

Entries are referenced by id, not copied, so a later request gets their current content. The field names of
every dataclass except `AnswerRecord` are keys of stored JSON: renaming one needs a migration.
"""

from dataclasses import dataclass, field
from typing import Literal

from kb.paste import Paste
from service.models.answer import Answer, Error, Failure, Match, Verdict
from service.models.filters import Filters
from service.models.question import get_asked_product, get_option_ids

Outcome = Literal["fix_offered", "known_unfixed", "unknown"]


@dataclass(frozen=True, slots=True)
class StoredMatch:
    """A reference to the entry and the problem that matched."""

    id: str
    confidence: float
    # The index of the matched problem in the entry.
    problem_index: int = 0
    # The citation URL of that problem's first step.
    first_step_url: str | None = None
    duplicate_urls: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class StoredFailure:
    """The verdict and matches of one failure, without any text from the paste."""

    verdict: Verdict
    matches: tuple[StoredMatch, ...]


@dataclass(frozen=True, slots=True)
class StoredAnswer:
    """The public part of an answer, which a shared link shows. The main failure comes first."""

    failures: tuple[StoredFailure, ...]
    notice_ids: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class FailureDetails:
    """The private part of a `StoredFailure`."""

    error: Error
    question: str | None
    # For each match, its (query line, entry line) pairs.
    matched_lines: tuple[tuple[tuple[str, str], ...], ...]
    # The attributes of `question` as a `ClarifyingQuestion`.
    option_ids: tuple[str, ...] = ()
    asked_product: str | None = None


@dataclass(frozen=True, slots=True)
class ConversationState:
    """The paste that a conversation is about, and the state that follow-ups have accumulated."""

    paste: Paste
    filters: Filters | None = None
    # Digests of the remedies that did not work.
    tried_remedy_keys: tuple[str, ...] = ()
    # Ids of the entries that the user rejected as a different problem.
    dismissed_ids: tuple[str, ...] = ()
    # Ids of the options that the user did not select. They are used once the selected option has failed.
    unselected_ids: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    # Whether the user has stated part of `environment` explicitly in a follow-up.
    has_stated_environment: bool = False


@dataclass(frozen=True, slots=True)
class PrivateContent:
    """All content that derives from the user's input, redacted."""

    state: ConversationState
    failure_details: tuple[FailureDetails, ...]
    # The text of a follow-up message.
    message: str | None = None
    reply: str | None = None


@dataclass(frozen=True, slots=True)
class AnswerRecord:
    """A row of `answers` joined with its row of `pastes`."""

    id: str
    # The id of the answer to the paste: `id` itself, or for a follow-up the id of the original answer.
    question_id: str
    asked_at: float
    answer: StoredAnswer
    # The remaining fields are None once the paste has expired or been deleted.
    conversation_id: str | None
    principal_name: str | None
    expires_at: float | None
    # Also None when paste retention is disabled.
    private_content: PrivateContent | None


def build_stored_answer(answer: Answer) -> StoredAnswer:
    """Return the part of `answer` that contains nothing from the paste."""
    failures = tuple(_build_stored_failure(failure) for failure in (answer, *answer.other_failures))
    return StoredAnswer(failures, tuple(notice.id for notice in answer.notices))


def build_failure_details(answer: Answer) -> tuple[FailureDetails, ...]:
    """Return the private part of each failure in `answer`, the main failure first."""
    details = []
    for failure in (answer, *answer.other_failures):
        line_pairs = tuple(
            tuple((matched_line.yours, matched_line.theirs) for matched_line in match.why)
            for match in failure.matches
        )
        details.append(
            FailureDetails(
                failure.error,
                failure.question,
                line_pairs,
                option_ids=get_option_ids(failure.question),
                asked_product=get_asked_product(failure.question),
            )
        )
    return tuple(details)


def classify_outcome(failure: Failure) -> Outcome:
    """Return the category under which usage reports count `failure`.

    A `related` verdict counts as `unknown`, unless it has a clarifying question that selects between fixes.
    """
    if failure.verdict != "known" and not failure.question:
        return "unknown"
    has_fix = failure.matches[0].resolution.status not in ("unresolved", "duplicate")
    return "fix_offered" if has_fix else "known_unfixed"


def _build_stored_failure(failure: Failure) -> StoredFailure:
    return StoredFailure(failure.verdict, tuple(map(_build_stored_match, failure.matches)))


def _build_stored_match(match: Match) -> StoredMatch:
    steps = match.resolution.steps
    first_step_url = steps[0].citation.url if steps else None
    return StoredMatch(match.id, match.confidence, match.problem, first_step_url, match.duplicates)
