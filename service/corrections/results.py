"""The correction stage of the answer pipeline."""

from collections.abc import Iterable
from dataclasses import replace

from kb.paste import Paste
from service.corrections.entry_store import CorrectedEntryStore
from service.matching.results import ScoredResult


def apply_corrections(
    paste: Paste, results: Iterable[ScoredResult], entry_store: CorrectedEntryStore
) -> list[ScoredResult]:
    """Drop the `results` that a curator has excluded for `paste`, and mark those with corrected steps.

    The entries of `results` must have been read from `entry_store`, so their content is already corrected.
    """
    corrected_results = []
    for result in results:
        entry_id = result.stored.id
        query_lines = (paste.lines[0].text, *(line.yours for line in result.matched_lines[:1]))
        if entry_store.is_entry_excluded(entry_id, query_lines):
            continue
        corrected_results.append(
            replace(
                result,
                picked_fix_url=entry_store.get_picked_fix_url(entry_id),
                has_hidden_steps=entry_store.has_hidden_steps(entry_id),
            )
        )
    return corrected_results
