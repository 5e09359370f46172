"""Hash terms to 32-bit integers, so that a few array operations compare a query with many entries."""

from array import array
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from kb.text.links import canonicalize_url
from kb.text.tokenization import extract_chunk_identifiers, tokenize_chunk

Terms = NDArray[np.uint32]

# The two lowest bits of a term's hash encode its kind.
UNIGRAM = 0
BIGRAM = 1
IDENTIFIER = 2
STACK_FRAME = 3
TERM_KIND_MASK = 0b11

TERM_BYTES = 4
# Seven bytes, so that a URL hash is a non-negative int64.
_URL_HASH_BYTES = 7
# Multiplying the first unigram by this odd constant makes a bigram's hash depend on the word order.
_BIGRAM_MULTIPLIER = np.uint32(0x9E3779B1)
_MAX_CACHED_CHUNKS = 1 << 16


def hash_text(text: str) -> Terms:
    """Return the terms of `text`: its unigrams in order, then its bigrams, then its identifiers."""
    terms = np.frombuffer(b"".join(map(_hash_chunk, text.split())), np.uint32)
    is_identifier = (terms & TERM_KIND_MASK).astype(bool)
    unigrams = terms[~is_identifier]
    # The kind bits of a unigram are zero, so they are also zero in this sum and are free to be set.
    bigrams = (unigrams[:-1] * _BIGRAM_MULTIPLIER + unigrams[1:]) | BIGRAM
    return np.concatenate((unigrams, bigrams, terms[is_identifier]))


def hash_frames(frames: Iterable[str]) -> Terms:
    """Return one STACK_FRAME term for each of `frames`."""
    return np.array([hash_term(frame, STACK_FRAME) for frame in frames], np.uint32)


def hash_term(term: str, kind: int = UNIGRAM) -> int:
    """Return the CRC-32 of `term` with its two lowest bits replaced by `kind`."""
    return (crc32(term.encode(errors="replace")) & ~TERM_KIND_MASK) | kind


def hash_url(url: str) -> int:
    """Return a 56-bit hash of the canonical form of `url`, or 0 if `url` is empty."""
    if not url:
        return 0
    return int.from_bytes(blake2b(canonicalize_url(url).encode(), digest_size=_URL_HASH_BYTES).digest())


def encode_terms_as_hex(terms: Terms) -> str:
    """Return `terms` as the text that tantivy indexes: eight hex digits each, separated by spaces."""
    return terms.tobytes().hex(" ", TERM_BYTES)


@lru_cache(maxsize=_MAX_CACHED_CHUNKS)
def _hash_chunk(chunk: str) -> bytes:
    """Return the packed unigram and identifier terms of `chunk`, which contains no whitespace."""
    terms = array("I", map(hash_term, tokenize_chunk(chunk)))
    if not chunk.isalpha():
        terms.extend(hash_term(identifier, IDENTIFIER) for identifier in extract_chunk_identifiers(chunk))
    return terms.tobytes()
