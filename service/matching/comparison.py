"""Token-level comparison of two error lines: their weighted overlap, and conflicting names or codes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from rapidfuzz.distance import Indel

from kb.text.tokenization import WILDCARD, tokenize_chunk
from service.matching.stopwords import COMMON_WORDS, ERROR_CODE_PREFIXES, FAILURE_REASON_IDS, STOPWORDS

# Token weights. A name is any other alphabetic token, and an identifier has non-alphabetic characters.
STOPWORD_WEIGHT = 0.15
COMMON_WORD_WEIGHT = 0.5
NAME_WEIGHT = 1.0
IDENTIFIER_WEIGHT = 1.5
# The fraction of its weight that a reordered or misspelled token contributes to the overlap.
INEXACT_MATCH_FACTOR = 0.7
# The normalized Indel similarity at which two tokens count as spellings of the same word.
SPELLING_SIMILARITY_THRESHOLD = 0.7
MIN_MISSPELLED_TOKEN_CHARS = 5
# Only this many tokens after the last matching block can count as a substitution.
MAX_TRAILING_GAP_TOKENS = 3
MAX_CACHED_LINES = 4096

# A final value that consists of punctuation, which tokenization would drop: `unknown column: *`.
_TRAILING_PUNCTUATION_VALUE_PATTERN = re.compile(r""": (?:[*?-]|""|''|\[\]|\{\})$""")
# The endings of an exception class's name after stemming.
_EXCEPTION_SUFFIXES = ("error", "except")


@dataclass(frozen=True, slots=True)
class TokenizedLine:
    """The tokens of one error line, with their weights and annotations."""

    tokens: tuple[str, ...]
    weights: tuple[float, ...]
    # The indexes of the tokens that are error codes.
    code_indexes: frozenset[int]
    # The indexes of the tokens that follow the previous one without whitespace, as in `libxml2.so`.
    joined_indexes: frozenset[int]
    # Specific exception types, such as `KeyError`. Generic ones, such as `RuntimeError`, are stopwords.
    exception_types: frozenset[str]
    failure_reason_ids: frozenset[int]

    def has_discriminative_token(self, indexes: Iterable[int]) -> bool:
        """Return whether any token at `indexes` is a name, an identifier or an error code."""
        return any(self.weights[index] >= NAME_WEIGHT for index in indexes)


@dataclass(frozen=True, slots=True)
class LineComparison:
    """The overlap of a query line and an entry line. The defaults describe lines with nothing in common."""

    # The total weight of the tokens that both lines contain.
    shared_weight: float = 0.0
    # `shared_weight` as a fraction of the query line's weight.
    query_coverage: float = 0.0
    # `shared_weight` as a fraction of the entry line's weight.
    entry_coverage: float = 0.0
    # The lines have different names or identifiers at the same position.
    has_name_conflict: bool = False
    # The lines have different error codes at the same position, or different exception types or reasons.
    has_code_conflict: bool = False


@lru_cache(maxsize=MAX_CACHED_LINES)
def tokenize_line(line: str) -> TokenizedLine:
    """Split `line` into weighted tokens. Each WILDCARD in `line` becomes a token."""
    tokens: list[str] = []
    joined_indexes: set[int] = set()
    for chunk in line.split():
        chunk_start = len(tokens)
        for segment in chunk.split(WILDCARD):
            tokens += (*tokenize_chunk(segment), WILDCARD)
        # No wildcard follows the last segment.
        tokens.pop()
        joined_indexes.update(range(chunk_start + 1, len(tokens)))
    if trailing_value := _TRAILING_PUNCTUATION_VALUE_PATTERN.search(line):
        tokens.append(trailing_value[0])

    code_indexes = frozenset(
        index
        for index, token in enumerate(tokens)
        if token[0] == "-" or (index > 0 and tokens[index - 1] in ERROR_CODE_PREFIXES and token.isdigit())
    )
    weights = tuple(
        NAME_WEIGHT if index in code_indexes else _get_token_weight(token)
        for index, token in enumerate(tokens)
    )
    exception_types = frozenset(token for token in tokens if token.endswith(_EXCEPTION_SUFFIXES)) - STOPWORDS
    reason_ids = frozenset(FAILURE_REASON_IDS[token] for token in tokens if token in FAILURE_REASON_IDS)
    return TokenizedLine(
        tuple(tokens), weights, code_indexes, frozenset(joined_indexes), exception_types, reason_ids
    )


def _get_token_weight(token: str) -> float:
    """Return the weight of a `token` that is not an error code. Wildcards and numbers have weight 0."""
    if token == WILDCARD or token.isdigit():
        return 0.0
    if token in STOPWORDS or (len(token) == 1 and token.isascii()):
        return STOPWORD_WEIGHT
    if token in COMMON_WORDS:
        return COMMON_WORD_WEIGHT
    return NAME_WEIGHT if token.isalpha() else IDENTIFIER_WEIGHT


def compare_lines(query_line: str, entry_line: str) -> LineComparison:
    """Align the tokens of `query_line` and `entry_line`, and return their overlap and conflicts.

    The alignment is a sequence of matching blocks. A gap is the run of unmatched tokens before a block.
    """
    entry = tokenize_line(entry_line)
    query = _truncate_to_wildcard_prefixes(tokenize_line(query_line), entry)
    # In a block, `a` indexes the query and `b` the entry. The last block is empty and ends both lines.
    blocks = Indel.opcodes(query.tokens, entry.tokens).as_matching_blocks()
    matched_tokens = (token for block in blocks for token in entry.tokens[block.b : block.b + block.size])
    unmatched_entry_tokens = Counter(entry.tokens) - Counter(matched_tokens)

    shared_weight = 0.0
    # The weight of the query tokens that fill an entry's wildcard. They do not reduce the query's coverage.
    wildcard_weight = 0.0
    has_name_conflict = False
    has_code_conflict = _has_exception_or_reason_conflict(query, entry)
    query_offset = 0
    entry_offset = 0
    for block in blocks:
        query_gap = range(query_offset, block.a)
        entry_gap = range(entry_offset, block.b)
        query_offset = block.a + block.size
        entry_offset = block.b + block.size
        shared_weight += sum(entry.weights[block.b : entry_offset])
        if not entry_gap:
            continue

        inexact_indexes = [
            index
            for index in entry_gap
            if entry.weights[index] and _has_inexact_match(entry, index, query, query_gap)
        ]
        shared_weight += INEXACT_MATCH_FACTOR * sum(entry.weights[index] for index in inexact_indexes)

        if block is blocks[0]:
            # A leading gap is usually the name of a logger or program, so it is not a conflict. Its last
            # token is compared only if it is a wildcard or is joined to the first matching token.
            if block.b not in entry.joined_indexes and entry.tokens[block.b - 1] != WILDCARD:
                continue
            query_gap = query_gap[-1:]
            entry_gap = entry_gap[-1:]
        elif block is blocks[-1]:
            query_gap = query_gap[:MAX_TRAILING_GAP_TOKENS]
            entry_gap = entry_gap[:MAX_TRAILING_GAP_TOKENS]

        if any(entry.tokens[index] == WILDCARD for index in entry_gap):
            wildcard_weight += sum(query.weights[index] for index in query_gap)
        entry_only = [index for index in entry_gap if index not in inexact_indexes]
        query_only = [index for index in query_gap if query.tokens[index] not in unmatched_entry_tokens]
        if not entry.code_indexes.isdisjoint(entry_only) and not query.code_indexes.isdisjoint(query_gap):
            has_code_conflict = True
        if entry.has_discriminative_token(entry_only) and query.has_discriminative_token(query_only):
            has_name_conflict = True

    query_coverage = _compute_coverage(shared_weight, sum(query.weights) - wildcard_weight)
    entry_coverage = _compute_coverage(shared_weight, sum(entry.weights))
    return LineComparison(shared_weight, query_coverage, entry_coverage, has_name_conflict, has_code_conflict)


def _compute_coverage(shared_weight: float, line_weight: float) -> float:
    """Return `shared_weight` as a fraction of `line_weight`, at most 1. `line_weight` may be 0."""
    return min(1.0, shared_weight / max(line_weight, STOPWORD_WEIGHT))


def _has_exception_or_reason_conflict(query: TokenizedLine, entry: TokenizedLine) -> bool:
    """Return whether `query` and `entry` name different exception types or different failure reasons."""
    if _are_nonempty_and_disjoint(query.exception_types, entry.exception_types):
        return True
    return _are_nonempty_and_disjoint(query.failure_reason_ids, entry.failure_reason_ids)


def _are_nonempty_and_disjoint(left: frozenset[object], right: frozenset[object]) -> bool:
    return bool(left and right) and left.isdisjoint(right)


def _truncate_to_wildcard_prefixes(query: TokenizedLine, entry: TokenizedLine) -> TokenizedLine:
    """Return `query` with each token truncated to a prefix that precedes a wildcard in `entry`.

    For example, if `entry` contains `forward_<*>`, the query token `forward_1` becomes `forward`.
    """
    prefixes = [entry.tokens[index - 1] for index in entry.joined_indexes if entry.tokens[index] == WILDCARD]
    if not prefixes:
        return query
    tokens = (
        next((prefix for prefix in prefixes if token.startswith(prefix) and token not in entry.tokens), token)
        for token in query.tokens
    )
    return replace(query, tokens=tuple(tokens))


def _has_inexact_match(
    entry: TokenizedLine, token_index: int, query: TokenizedLine, query_gap: range
) -> bool:
    """Return whether token `token_index` of `entry` is elsewhere in `query`, or misspelled in `query_gap`."""
    token = entry.tokens[token_index]
    if token in query.tokens:
        return not token.lstrip("-").isdigit()
    if not token.isalpha() or len(token) < MIN_MISSPELLED_TOKEN_CHARS:
        return False
    # Compound names such as `libcudnn.so` can differ from an unrelated name by only a letter or two.
    if token_index in entry.joined_indexes or token_index + 1 in entry.joined_indexes:
        return False
    return any(
        Indel.normalized_similarity(token, query.tokens[index]) >= SPELLING_SIMILARITY_THRESHOLD
        for index in query_gap
    )
