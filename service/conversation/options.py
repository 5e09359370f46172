"""Interpretation of the user's reply to a clarifying question."""

import re
from collections.abc import Sequence

from kb.text.tokenization import tokenize_text
from service.conversation.intents import MAX_FOLLOW_UP_CHARS
from service.models.answer import Failure, Match
from service.models.question import get_option_ids

# The minimum fraction of a reply's words that must occur in the title or environment of an option.
OPTION_OVERLAP_THRESHOLD = 0.5

_ORDINAL_SPELLINGS = ("first|1st|1|former", "second|2nd|2|latter", "third|3rd|3")
_STOPWORDS = frozenset(
    tokenize_text("a about am an case i im is it m mine my number of on one option s that the think using we")
)
_NEGATION_PATTERN = re.compile(r"\b(?:not|no|neither|none)\b|n['’]t\b", re.IGNORECASE)


def list_options(failure: Failure) -> list[Match]:
    """Return the matches of `failure` that its clarifying question offers, in order of mention."""
    matches_by_id = {match.id: match for match in failure.matches}
    # The limit on the number of matches may have removed an option.
    return [
        matches_by_id[option_id]
        for option_id in get_option_ids(failure.question)
        if option_id in matches_by_id
    ]


def find_selected_option(reply: str, options: Sequence[Match]) -> Match | None:
    """Return the one of `options` that `reply` selects, or None if the reply is long, ambiguous or negated.

    A reply selects an option by its ordinal, or by words of its title and environment.
    """
    if len(reply) > MAX_FOLLOW_UP_CHARS or not options:
        return None
    reply_words = set(tokenize_text(reply)) - _STOPWORDS
    for option, spellings in zip(options, _ORDINAL_SPELLINGS, strict=False):
        if reply_words and reply_words <= set(tokenize_text(spellings)):
            return option
    overlaps = [len(reply_words & _extract_option_words(option)) for option in options]
    best_overlap = max(overlaps)
    if overlaps.count(best_overlap) > 1 or best_overlap < OPTION_OVERLAP_THRESHOLD * len(reply_words):
        return None
    best_option = options[overlaps.index(best_overlap)]
    if _NEGATION_PATTERN.search(reply) and not _NEGATION_PATTERN.search(best_option.title):
        return None
    return best_option


def _extract_option_words(option: Match) -> set[str]:
    return set(tokenize_text(" ".join((option.title, *option.seen_on.values()))))
