"""Removal of potentially harmful commands from answers that Casebook posts unsolicited."""

from dataclasses import replace

from kb.entries import Step
from kb.text.cautions import build_caution
from service.models.answer import Match

UNSAFE_STEP_PLACEHOLDER = "A step that needs care is left out here. Read it at the link."


def remove_unsafe_content(match: Match) -> Match:
    """Return `match` without the steps, cause and failed attempts that need a caution."""
    resolution = replace(
        match.resolution,
        steps=_mask_unsafe_steps(match.resolution.steps),
        alternatives=tuple(
            replace(remedy, steps=_mask_unsafe_steps(remedy.steps))
            for remedy in match.resolution.alternatives
        ),
        did_not_work=tuple(quote for quote in match.resolution.did_not_work if not build_caution(quote.text)),
    )
    cause = None if match.cause and build_caution(match.cause.text) else match.cause
    return replace(match, cause=cause, resolution=resolution)


def _mask_unsafe_steps(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Replace the text of those `steps` that have a caution with a placeholder.

    Each keeps its index and citation, so that the remaining steps do not appear to be the complete remedy.
    """
    return tuple(Step(UNSAFE_STEP_PLACEHOLDER, step.citation) if step.caution else step for step in steps)
