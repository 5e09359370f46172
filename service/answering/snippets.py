"""Query-dependent snippets: selects the steps of a matched manual section that are relevant to the query."""

from dataclasses import replace

from kb.entries import Resolution, Step
from kb.paste import Paste
from service.matching.results import ScoredResult
from service.models.entry_reader import EntryReader


def select_snippets(
    paste: Paste, results: list[ScoredResult], entry_reader: EntryReader
) -> list[ScoredResult]:
    """Return `results`, with the steps of each manual section replaced by those most relevant to `paste`."""
    revision_ids = [result.stored.revision_id for result in results if _needs_snippet(result)]
    if not revision_ids:
        return results
    # Imported here because it loads markdown_it, which would take a tenth of a cold `casebook ask`.
    from kb.manuals.steps import select_relevant_steps

    steps_by_revision_id = {
        stored.revision_id: select_relevant_steps(stored.entry, paste.text)
        for stored in entry_reader.iter_with_body(revision_ids)
    }
    return [
        _replace_steps(result, steps_by_revision_id.get(result.stored.revision_id, ())) for result in results
    ]


def _needs_snippet(result: ScoredResult) -> bool:
    """Return whether `result` is a manual section whose steps should be selected for the query.

    A section keeps its steps if the query matched their sample message, or if a curator has hidden any.
    """
    if result.stored.entry.kind != "doc":
        return False
    if result.problem.resolution.steps and _has_matched_symptom(result):
        return False
    return not result.has_hidden_steps


def _has_matched_symptom(result: ScoredResult) -> bool:
    """Return whether the best matched entry line of `result` is part of a symptom of its problem."""
    if not result.matched_lines:
        return False
    entry_line = result.matched_lines[0].theirs
    return any(entry_line in symptom for symptom in result.problem.symptoms)


def _replace_steps(result: ScoredResult, steps: tuple[Step, ...]) -> ScoredResult:
    """Return `result` with `steps` as its resolution, or unchanged if `steps` is empty.

    If another problem of the same entry has exactly these steps, that problem replaces the matched one.
    """
    if not steps or steps == result.problem.resolution.steps:
        return result
    for problem in result.stored.entry.problems:
        if problem.resolution.steps == steps:
            return replace(result, problem=problem)
    return replace(result, problem=replace(result.problem, resolution=Resolution("documented", steps)))
