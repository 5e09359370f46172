"""Tracking of the remedies that a user has tried without success."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date

from indexer.store.keys import compute_digest
from kb.entries import Remedy
from service.answering.version_advice import build_age_warnings
from service.models.answer import Match
from service.models.remedies import collapse_whitespace, list_remedies, replace_remedies


def compute_remedy_key(remedy: Remedy) -> str:
    """Return a digest of the text of `remedy`, so that the same text in another entry counts as tried."""
    return compute_digest(collapse_whitespace(" ".join(step.text for step in remedy.steps)).lower().encode())


def mark_tried_remedies(match: Match, tried_keys: Collection[str]) -> Match:
    """Return `match` with the remedies whose keys are in `tried_keys` moved from `resolution` to `tried`."""
    all_remedies = list_remedies(match.resolution)
    tried = tuple(remedy for remedy in all_remedies if compute_remedy_key(remedy) in tried_keys)
    remaining = [remedy for remedy in all_remedies if remedy not in tried]
    resolution = replace_remedies(match.resolution, remaining)
    # The age warning refers to the primary remedy, which may have changed.
    today = date.today()
    old_warnings = build_age_warnings(match.resolution, match.date, today)
    new_warnings = build_age_warnings(resolution, match.date, today)
    notes = (*(note for note in match.notes if note not in old_warnings), *new_warnings)
    return replace(match, resolution=resolution, notes=notes, tried=tried)
