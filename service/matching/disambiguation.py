"""Disambiguation of tied matches, which have the same error message but may have different causes."""

import re
from collections.abc import Sequence

from kb.text.environment import compare_versions
from kb.text.tokenization import tokenize_text
from service.matching.stopwords import COMMON_WORDS, STOPWORDS
from service.models.answer import Match
from service.models.question import ClarifyingQuestion

# Matches whose confidences differ by at most this much are tied.
TIE_MARGIN_THRESHOLD = 0.05
# Two fixes are the same if they share this fraction of the keywords of the one that has fewer.
SAME_FIX_OVERLAP_THRESHOLD = 0.6
MAX_QUESTION_TITLES = 3

_MARKDOWN_CODE_PATTERN = re.compile(r"`+(?:\w*\n)?([^`]+)`+")


def find_tied_matches(matches: Sequence[Match]) -> list[Match]:
    """Return the first of `matches`, and those with the same kind and query line and a tied confidence."""
    top_match = matches[0]
    query_line = _get_matched_query_line(top_match)
    return [
        match
        for match in matches
        if match.kind == top_match.kind
        and match.confidence >= top_match.confidence - TIE_MARGIN_THRESHOLD
        and _get_matched_query_line(match) == query_line
    ]


def _get_matched_query_line(match: Match) -> str | None:
    """Return the query line that `match` matched best, or None if it matched no single line."""
    return match.why[0].yours if match.why else None


def select_best_for_environment(matches: Sequence[Match], environment: dict[str, str]) -> list[Match]:
    """Return the `matches` whose recorded environment agrees best with `environment`."""
    scores = [_score_environment(match, environment) for match in matches]
    best_score = max(scores)
    return [match for match, score in zip(matches, scores, strict=True) if score == best_score]


def _score_environment(match: Match, environment: dict[str, str]) -> int:
    """Return how many facts in `match.seen_on` agree with `environment`, minus how many conflict with it."""
    # A version that was stated without a product name counts for a product only if it agrees.
    unnamed_version = environment.get("")
    score = 0
    for name, recorded_value in match.seen_on.items():
        if name in environment:
            score += 1 if _is_compatible_value(recorded_value, environment[name]) else -1
        elif unnamed_version is not None and _is_compatible_value(recorded_value, unnamed_version):
            score += 1
    return score


def _is_compatible_value(recorded_value: str, query_value: str) -> bool:
    """Return whether `recorded_value` and `query_value` are the same minor version or hardware family."""
    if recorded_value[:1].isdigit():
        minor_version = ".".join(recorded_value.split(".")[:2])
        return compare_versions(minor_version, query_value) == 0
    # For example, inf2.xlarge and inf2.8xlarge belong to the same family.
    return recorded_value.lower().partition(".")[0] == query_value.lower().partition(".")[0]


def select_distinct_fixes(matches: Sequence[Match]) -> list[Match]:
    """Return the first of `matches` for each distinct fix, omitting duplicates and matches without a fix."""
    selected_matches = []
    selected_keywords: list[set[str]] = []
    for match in matches:
        keywords = _extract_fix_keywords(" ".join(step.text for step in match.resolution.steps))
        if not keywords or match.resolution.status == "duplicate":
            continue
        if not any(_is_same_fix(keywords, other_keywords) for other_keywords in selected_keywords):
            selected_matches.append(match)
            selected_keywords.append(keywords)
    return selected_matches


def _is_same_fix(keywords: set[str], other_keywords: set[str]) -> bool:
    smaller_size = min(len(keywords), len(other_keywords))
    return len(keywords & other_keywords) >= SAME_FIX_OVERLAP_THRESHOLD * smaller_size


def _extract_fix_keywords(fix_text: str) -> set[str]:
    """Return the discriminative tokens of the code in `fix_text`, or else all its tokens except stopwords.

    The prose around code is mostly generic, such as which file to edit and what to restart.
    """
    code = " ".join(_MARKDOWN_CODE_PATTERN.findall(fix_text))
    code_keywords = set(tokenize_text(code)) - STOPWORDS - COMMON_WORDS
    return code_keywords or set(tokenize_text(fix_text)) - STOPWORDS


def build_clarifying_question(matches: Sequence[Match], environment: dict[str, str]) -> ClarifyingQuestion:
    """Return a question whose answer selects one of `matches`.

    Ask for a fact that `environment` lacks and that differs for every match. If there is none, list titles.
    """
    for name in matches[0].seen_on:
        values = [match.seen_on.get(name, "") for match in matches]
        if name not in environment and all(values) and len(set(values)) == len(values):
            is_version = values[0][0].isdigit()
            subject = f"version of {name}" if is_version else name
            return ClarifyingQuestion(
                f"Which {subject} are you on? This message has different fixes on {' and '.join(values)}.",
                option_ids=tuple(match.id for match in matches),
                asked_product=name if is_version else None,
            )
    options = matches[:MAX_QUESTION_TITLES]
    titles = " or ".join(f"“{match.title}”" for match in options)
    return ClarifyingQuestion(
        f"This message has more than one cause. Which is closer to yours: {titles}?",
        option_ids=tuple(match.id for match in options),
    )
