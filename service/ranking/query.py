"""Query analysis: converts a paste into hashed terms, weighted key lines and an embedding."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from indexer.encoders.protocol import Vectors
from indexer.encoders.text import MAX_POST_CHARS, TITLE_REPEAT_COUNT, remove_non_prose
from indexer.search.hashing import IDENTIFIER, TERM_KIND_MASK, Terms, hash_frames, hash_text
from indexer.search.snapshot import ScopedIndex
from indexer.search.term_vector import MAX_LINE_CHARS, MAX_STACK_FRAMES
from kb.paste import Line, Paste
from kb.text.tokenization import WILDCARD, mask_variable_values

FloatArray = NDArray[np.float32]
# Program output and natural language have separate rankers and classifiers.
QueryType = Literal["paste", "prose"]

MAX_KEY_LINES = 8
# The rarity of a line is the mean IDF of this many of its rarest indexed terms.
DISCRIMINATIVE_TERM_COUNT = 6
# Added to the two factors of a key line's weight, so that the weight is positive even if one of them is 0.
PARSER_WEIGHT_SMOOTHING = 0.02
RARITY_SMOOTHING = 0.05
# Added to a document frequency, so that the IDF of an unindexed term is finite.
DOCUMENT_FREQUENCY_SMOOTHING = 0.5
MAX_EMBEDDED_PROSE_CHARS = 1500
MAX_EMBEDDED_KEY_LINES = 2

# A first line with three consecutive alphabetic words is the user's summary of the output below it.
_SUMMARY_LINE_PATTERN = re.compile(r"\w.*?(?: [a-zA-Z]{2,}){3}")


@dataclass(frozen=True, slots=True)
class AnalyzedQuery:
    """A paste with its terms and their statistics in one index."""

    paste: Paste
    # The key lines, in the order of `paste.lines`.
    lines: tuple[Line, ...]
    # Sorted and distinct. The next five arrays have one column for each term.
    terms: Terms
    term_counts: FloatArray
    document_frequencies: NDArray[np.int32]
    idf: FloatArray
    # One row for each of `lines`, with 1 for its unigrams and bigrams.
    line_term_mask: FloatArray
    # The same for the first line of the text, which is often a summary or the command that failed.
    first_line_term_mask: FloatArray
    # None while the index has no vectors.
    vector: Vectors | None
    # The weight of each of `lines`, scaled so that the highest is 1.
    line_weights: FloatArray

    @property
    def primary_line_index(self) -> int:
        """Return the index of the key line with the highest weight."""
        return int(self.line_weights.argmax())

    @property
    def key_line_term_weights(self) -> FloatArray:
        """Return, for each term, the highest weight of a key line that contains it, or 0."""
        weights: FloatArray = (self.line_term_mask * self.line_weights[:, None]).max(axis=0)
        return weights


def get_query_type(paste: Paste) -> QueryType:
    """Return the query type that selects the ranker and the classifiers for `paste`."""
    return "prose" if paste.is_prose else "paste"


def compute_idf(document_frequencies: NDArray[np.int32], entry_count: int) -> FloatArray:
    """Return the IDF of each of `document_frequencies`, normalized to be independent of `entry_count`.

    The result is about 0 for a term that occurs in every entry, and 1 for a term that occurs in none.
    """
    idf = np.log((entry_count + 1) / (document_frequencies + DOCUMENT_FREQUENCY_SMOOTHING))
    max_idf = np.log((entry_count + 1) / DOCUMENT_FREQUENCY_SMOOTHING)
    return np.asarray(idf / max_idf, np.float32)


def analyze_query(paste: Paste, index: ScopedIndex) -> AnalyzedQuery:
    """Return the terms, line weights and embedding of `paste`, using the statistics of `index`."""
    lines = paste.lines[:MAX_KEY_LINES]
    first_line = paste.text.lstrip()[:MAX_LINE_CHARS].partition("\n")[0]
    terms_by_line = [hash_text(line.text) for line in lines]
    first_line_terms = hash_text(first_line)
    text_terms = np.concatenate((hash_text(paste.text), hash_frames(paste.frames[:MAX_STACK_FRAMES])))
    terms = np.unique(np.concatenate((text_terms, first_line_terms, *terms_by_line)))

    term_counts = np.bincount(terms.searchsorted(text_terms), minlength=len(terms)).clip(min=1)
    document_frequencies = index.get_document_frequencies(terms)
    idf = compute_idf(document_frequencies, len(index.metadata))
    line_term_mask = _build_term_masks(terms, terms_by_line)
    line_weights = _compute_line_weights(lines, line_term_mask * idf * (document_frequencies > 0))

    vector = None
    if encoder := index.snapshot.encoder:
        key_lines = [lines[line_index].text for line_index in np.argsort(-line_weights, kind="stable")]
        vector = encoder.encode([_select_embedded_text(paste, first_line, key_lines)])[0]
    return AnalyzedQuery(
        paste=paste,
        lines=lines,
        terms=terms,
        term_counts=term_counts.astype(np.float32),
        document_frequencies=document_frequencies,
        idf=idf,
        line_term_mask=line_term_mask,
        first_line_term_mask=_build_term_masks(terms, [first_line_terms])[0],
        vector=vector,
        line_weights=line_weights,
    )


def _build_term_masks(terms: Terms, terms_by_line: list[Terms]) -> FloatArray:
    """Return a row for each of `terms_by_line`, with 1 for its unigrams and bigrams among `terms`."""
    masks = np.zeros((len(terms_by_line), len(terms)), np.float32)
    for mask, line_terms in zip(masks, terms_by_line, strict=True):
        mask[terms.searchsorted(line_terms[line_terms & TERM_KIND_MASK != IDENTIFIER])] = 1
    return masks


def _compute_line_weights(lines: tuple[Line, ...], idf_by_line: FloatArray) -> FloatArray:
    """Return the parser's weight of each of `lines` times its rarity, scaled so that the highest is 1.

    `idf_by_line` has a row for each line, with the IDF of its indexed terms. Rarity matters because a line
    that every crash of a product prints identifies no problem, however severe it is.
    """
    highest_idfs = np.sort(idf_by_line, axis=1)[:, -DISCRIMINATIVE_TERM_COUNT:]
    rarities = highest_idfs.sum(axis=1) / DISCRIMINATIVE_TERM_COUNT
    parser_weights = np.array([line.weight for line in lines], np.float32)
    weights: FloatArray = (parser_weights + PARSER_WEIGHT_SMOOTHING) * (rarities + RARITY_SMOOTHING)
    weights /= weights.max()
    return weights


def _select_embedded_text(paste: Paste, first_line: str, key_lines: list[str]) -> str:
    """Return the text to embed: the prose of `paste`, with `first_line` as its title, and `key_lines`."""
    error_text = ""
    if not paste.is_prose:
        error_text = mask_variable_values(" ".join(key_lines[:MAX_EMBEDDED_KEY_LINES])).replace(WILDCARD, "")
        if not _SUMMARY_LINE_PATTERN.match(first_line):
            return error_text
    prose = remove_non_prose(paste.text.lstrip()[len(first_line) : MAX_POST_CHARS])
    return " ".join((*[first_line] * TITLE_REPEAT_COUNT, error_text, prose[:MAX_EMBEDDED_PROSE_CHARS]))
