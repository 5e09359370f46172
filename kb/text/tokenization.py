"""Tokenize text into stemmed terms, masking the values that vary between runs of a program."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import Stemmer

WILDCARD = "<*>"
# A chunk is a run of text without whitespace. A longer one is data (base64, minified JSON) and is truncated.
MAX_CHUNK_CHARS = 400
_MAX_CACHE_ENTRIES = 1 << 15


@dataclass(frozen=True)
class MaskRule:
    """A kind of value that differs between reports of one problem, with an `example` that the tests run."""

    name: str
    pattern: str
    example: str


MASK_RULES = (
    # The file name is kept, because it often identifies the error.
    MaskRule(
        "folder",
        r"(?<![\w.~/\\*>-])(?:[a-z]+://|[a-z]:|~|\.{1,2}|[\w.-]+(?=[/\\][\w.@+-]+[/\\]))?"
        r"[/\\]?(?<=[/\\])(?:[\w.@+%~$:-]+[/\\]+)+(?=[\w.])",
        "/home/dev/project/",
    ),
    MaskRule(
        "uuid", r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "1876f897-9e62-4653-bef8-2caa4237adbc"
    ),
    MaskRule("date", r"\b\d{4}[-/](?:\d\d|[a-z]{3})[-/]\d\d(?:t[\d:.,]+z?)?", "2024-01-19T05:03:34Z"),
    # Times, process and thread ids, IP addresses with ports, and line and column numbers.
    MaskRule(
        "position", r"\b\d+(?:[:.]\d+)*:\d+(?:[.,]\d+)?\b|(?<=\.[a-z]{2}:)\d+|(?<=\.[a-z]:)\d+", "31898:32693"
    ),
    # Short hex values such as 0x100 identify a feature and 0xc0000005 is a Windows status, so both are kept.
    MaskRule("memory address", r"\b0x(?![8c]0[0-9a-f]{6}\b)[0-9a-f]{7,}\b", "0x7ffd5a1c9e30"),
    MaskRule(
        "hash", r"(?<![a-z0-9])h?(?=[a-f]*\d[a-f]*\d)(?=\d*[a-f])[0-9a-f]{10,}(?![a-z0-9])", "cd5e0485cb69"
    ),
    MaskRule("temporary name", r"\b\.?tmp(?=[a-z_]*\d)\w{5,}", "tmpfbnn2xkk"),
    MaskRule(
        "version or measurement", r"(?<![\w.])v?\d+(?:\.\d+)+(?:\+\w+|[a-z]+\d*)?", "2.12.68.0+4480452af"
    ),
    # Numbers of up to five digits are kept, because they may be status codes or error ids.
    MaskRule("size", r"\b\d{6,}\b", "180355072"),
)
_VARIABLE_VALUE_PATTERN = re.compile("|".join(rule.pattern for rule in MASK_RULES), re.IGNORECASE)
_ANSI_ESCAPE_PATTERN = re.compile(r"\x1b\[[\d;]*[a-z]")
# Chinese and Japanese are written without spaces, so each of their characters is a token.
_CJK_RANGES = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN_PATTERN = re.compile(rf"(?<![\w-])-\d{{1,3}}\b|[{_CJK_RANGES}]|[^\W{_CJK_RANGES}]+")
# Versions, source locations, commit hashes and months do not describe an error, but two reports that share
# them probably come from the same build.
_IDENTIFIER_PATTERN = re.compile(
    r"(?<![\w.])v?(\d{1,4}\.\d{1,3}(?:\.\d{1,4}){0,2})(?![\d:])"
    r"|(?<![\w-])([\w-]+\.[a-z]{1,5}:\d+)"
    r"|\b((?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7})[0-9a-f]{0,33}\b"
    r"|\b(20\d\d-[01]\d)-"
)


def tokenize_text(text: str) -> list[str]:
    """Return the lower-case stemmed terms of `text` in order, without variable values."""
    return list(chain.from_iterable(map(tokenize_chunk, text.split())))


@lru_cache(maxsize=_MAX_CACHE_ENTRIES)
def tokenize_chunk(chunk: str) -> tuple[str, ...]:
    """Return the lower-case stemmed terms of `chunk`, which must contain no whitespace."""
    chunk = unicodedata.normalize("NFKC", chunk[:MAX_CHUNK_CHARS]).lower()
    if chunk.isascii() and chunk.isalpha():
        return (_stem_word(chunk),)
    chunk = _ANSI_ESCAPE_PATTERN.sub("", chunk)
    chunk = chunk.replace("’", "'").replace("can't", "cannot").replace("n't", " not")
    tokens = _TOKEN_PATTERN.findall(_VARIABLE_VALUE_PATTERN.sub(" ", chunk))
    return tuple(_stem_word(word) for token in tokens if (word := token.strip("_")))


def extract_chunk_identifiers(chunk: str) -> tuple[str, ...]:
    """Return the versions, source locations, commit hashes and months in `chunk`."""
    return tuple(map("".join, _IDENTIFIER_PATTERN.findall(chunk[:MAX_CHUNK_CHARS].lower())))


def mask_variable_values(line: str) -> str:
    """Return `line` with each variable value replaced by WILDCARD, as in the symptom of a case."""
    return re.sub(r"\S+", _mask_chunk, line)


def _mask_chunk(chunk_match: re.Match[str]) -> str:
    return _VARIABLE_VALUE_PATTERN.sub(WILDCARD, chunk_match[0][:MAX_CHUNK_CHARS])


@lru_cache(maxsize=_MAX_CACHE_ENTRIES)
def _stem_word(word: str) -> str:
    # A stemmer is cheap to construct and is not thread-safe, so each call creates one.
    return str(Stemmer.Stemmer("english", 0).stemWord(word)) if word.isalpha() else word
