"""Merge policies: the result that represents a duplicate group, and the order of cases and other kinds."""

from collections.abc import Sequence
from dataclasses import replace

from indexer.store.entries import StoredEntry
from service.matching.results import ScoredResult, get_main_problem
from service.models.verdict import KNOWN_THRESHOLD, RELATED_THRESHOLD

# Multiplies a case's confidence when it is compared with a thread or doc, because its fix has been reviewed.
CASE_PREFERENCE_FACTOR = 2.0


def merge_group_results(
    results: Sequence[ScoredResult], representative: StoredEntry, member_urls: Sequence[str]
) -> ScoredResult:
    """Return one result for a group, usually `representative` with the highest confidence of `results`.

    `member_urls` become its duplicates. A member is returned instead if `representative` may not describe
    the problem that matched.
    """
    best = max(results, key=lambda result: result.confidence)
    representative_result = next((result for result in results if result.stored is representative), None)
    if best.stored is not representative and best.problem not in best.stored.entry.problems[:1]:
        # The query matched a secondary problem of that thread, which its original or its case may not cover.
        if representative_result and representative_result.confidence >= KNOWN_THRESHOLD:
            return representative_result
        return best
    if representative_result and _is_case_for_another_error(representative_result, best):
        return best

    problem = (
        representative_result.problem if representative_result else get_main_problem(representative.entry)
    )
    if not problem.resolution.steps and best.problem.resolution.status not in ("duplicate", "unresolved"):
        problem = best.problem
    duplicate_urls = tuple(dict.fromkeys(url for url in member_urls if url != representative.entry.url))
    return replace(best, stored=representative, problem=problem, duplicate_urls=duplicate_urls)


def _is_case_for_another_error(representative: ScoredResult, best: ScoredResult) -> bool:
    """Return whether `representative` is a case written from the thread `best`, about another error in it."""
    return (
        representative.stored.entry.kind == "case"
        and best.stored.entry.kind == "thread"
        and bool(representative.problem.symptoms)
        and representative.confidence < RELATED_THRESHOLD <= best.confidence
    )


def rerank_results(results: Sequence[ScoredResult]) -> list[ScoredResult]:
    """Reorder `results`, which are in the ranker's order, so that `known` matches and cases come first.

    Below KNOWN_THRESHOLD, a case ranks above a thread or doc unless that entry's confidence is more than
    CASE_PREFERENCE_FACTOR times the case's.
    """
    # The ranker was fitted mostly on threads. Cases are ordered better by their classifier, whose features
    # include the ranker's score.
    cases = [result for result in results if result.stored.entry.kind == "case"]
    cases.sort(key=lambda result: -result.confidence)
    others = [result for result in results if result.stored.entry.kind != "case"]
    others.sort(key=lambda result: result.confidence < KNOWN_THRESHOLD)

    merged = []
    while cases and others:
        if _is_case_preferred(cases[0].confidence, others[0].confidence):
            merged.append(cases.pop(0))
        else:
            merged.append(others.pop(0))
    return merged + cases + others


def _is_case_preferred(case_confidence: float, other_confidence: float) -> bool:
    if case_confidence >= KNOWN_THRESHOLD:
        return True
    return other_confidence < KNOWN_THRESHOLD and case_confidence * CASE_PREFERENCE_FACTOR >= other_confidence
