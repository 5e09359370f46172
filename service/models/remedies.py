"""Functions that list, replace and compare the remedies of resolutions and answers."""

from collections.abc import Sequence
from dataclasses import replace

from kb.entries import Remedy, Resolution
from service.models.answer import Answer, Failure


def list_remedies(resolution: Resolution) -> list[Remedy]:
    """Return the remedies of `resolution` that have steps, the primary remedy first."""
    primary = Remedy(resolution.status, resolution.steps)
    return [remedy for remedy in (primary, *resolution.alternatives) if remedy.steps]


def replace_remedies(resolution: Resolution, new_remedies: Sequence[Remedy]) -> Resolution:
    """Return `resolution` with `new_remedies`, of which the first becomes the primary remedy.

    Removing every remedy makes the resolution `unresolved`.
    """
    if list(new_remedies) == list_remedies(resolution):
        return resolution
    primary, *alternatives = new_remedies or [Remedy("unresolved", ())]
    return replace(resolution, status=primary.status, steps=primary.steps, alternatives=tuple(alternatives))


def get_current_remedy(failure: Failure) -> Remedy | None:
    """Return the remedy that `failure` recommends trying next, or None."""
    if failure.verdict == "unknown" or failure.matches[0].resolution.status == "duplicate":
        return None
    return next(iter(list_remedies(failure.matches[0].resolution)), None)


def has_same_recommendation(answer: Answer, previous: Answer) -> bool:
    """Return whether `answer` has the same verdict, question, notices and top match as `previous`."""
    return _build_comparison_key(answer) == _build_comparison_key(previous)


def _build_comparison_key(answer: Answer) -> tuple[object, ...]:
    top_match = [(match.id, match.resolution, match.notes) for match in answer.matches[:1]]
    return answer.verdict, answer.question, answer.notices, top_match


def collapse_whitespace(text: str) -> str:
    """Collapse whitespace in `text` for comparison, because web forms and terminals alter it."""
    return " ".join(text.split())
