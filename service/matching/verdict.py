"""Decides the verdict among the matches of one failure."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from service.matching.disambiguation import (
    build_clarifying_question,
    find_tied_matches,
    select_best_for_environment,
    select_distinct_fixes,
)
from service.models.answer import Error, Failure, Match
from service.models.verdict import KNOWN_THRESHOLD, get_verdict
from service.ranking.collapsing import RERANK_DEPTH

# Multiplies the top match's confidence if the query shows a version that should already contain its fix.
REGRESSION_CONFIDENCE_FACTOR = 0.5
CONFIDENCE_DECIMALS = 3


def decide_verdict(error: Error, matches: Sequence[Match], regression_ids: Collection[str]) -> Failure:
    """Return the verdict for `error`, with the ranked `matches` in their final order.

    `regression_ids` are the matches whose fixes the user's version should already contain. Tied `known`
    matches with different fixes share their confidence, and the result then has a clarifying question.
    """
    if not matches:
        return Failure("unknown", 0.0, error, None, ())
    if matches[0].confidence < KNOWN_THRESHOLD:
        return Failure(get_verdict(matches[0].confidence), matches[0].confidence, error, None, tuple(matches))

    top_match, distinct_fixes = _break_tie(matches, regression_ids, error.environment)
    matches = sorted(matches, key=lambda match: match is not top_match)
    confidence = top_match.confidence
    question = None
    if len(distinct_fixes) > 1:
        question = build_clarifying_question(distinct_fixes, error.environment)
        confidence /= len(distinct_fixes)
        matches = _divide_tied_confidences(matches, len(distinct_fixes))
    elif top_match.id in regression_ids:
        confidence *= REGRESSION_CONFIDENCE_FACTOR
    top_match = replace(top_match, confidence=round(confidence, CONFIDENCE_DECIMALS))
    return Failure(get_verdict(confidence), top_match.confidence, error, question, (top_match, *matches[1:]))


def _break_tie(
    matches: Sequence[Match], regression_ids: Collection[str], environment: dict[str, str]
) -> tuple[Match, list[Match]]:
    """Return the best of the tied `known` `matches` for `environment`, and one match for each distinct fix.

    Matches in `regression_ids` are considered only if there are no others, because the user's version
    already contains their fixes.
    """
    tied_matches = [
        match for match in find_tied_matches(matches[:RERANK_DEPTH]) if match.confidence >= KNOWN_THRESHOLD
    ]
    applicable_matches = [match for match in tied_matches if match.id not in regression_ids]
    tied_matches = select_best_for_environment(applicable_matches or tied_matches, environment)
    distinct_fixes = select_distinct_fixes(tied_matches)
    if len(distinct_fixes) == 1:
        return _select_newest_fix(tied_matches, default=distinct_fixes[0]), distinct_fixes
    return tied_matches[0], distinct_fixes


def _divide_tied_confidences(matches: Sequence[Match], fix_count: int) -> list[Match]:
    """Return `matches`, with the confidence of each one that ties with the first divided by `fix_count`."""
    tied_matches = find_tied_matches(matches)
    return [
        replace(match, confidence=round(match.confidence / fix_count, CONFIDENCE_DECIMALS))
        if match in tied_matches
        else match
        for match in matches
    ]


def _select_newest_fix(matches: Sequence[Match], default: Match) -> Match:
    """Return the one of `matches` with the most recent fix, or `default` if none has a fix."""
    resolved = [
        match for match in matches if match.resolution.steps and match.resolution.status != "duplicate"
    ]
    return max(
        resolved,
        key=lambda match: match.resolution.steps[0].citation.date or match.date or "",
        default=default,
    )
