"""Define the cues, which are keywords that indicate an error, and find them with Aho-Corasick search."""

from collections.abc import Iterator

from ahocorasick_rs import BytesAhoCorasick, MatchKind

# The cue types are bit flags.
# States that something failed.
FAILURE_CUE = 1
# States why something failed.
REASON_CUE = 2
# Ambiguous: may indicate a failure, a reason or neither.
HINT_CUE = 4
WARNING_CUE = 8
_NO_CUE = 0

# Matching ignores case and treats punctuation as spaces, except the `_-/` of identifiers and paths.
# A phrase that ends in "*" matches as a prefix.
_PHRASES_BY_CUE = {
    FAILURE_CUE: """error, err!, failed, fail, failure, failing, fatal, exception, panic, panicked, abort,
        aborted, aborting, critical, severe, crashed, traceback, terminated, exited, exit code, exit
        status, non-zero, unsuccessful, not ok, emerg, fehler, erreur, terminate called, received
        signal, stack trace""",
    REASON_CUE: """not found, no such, cannot, can t, can not, could not, couldn t, unable to, denied,
        refused, timed out, timeout of, exceed*, unsupported, not supported, doesn t support, does not
        support, invalid, undefined, unexpected, unrecognized, unrecognised, unresolved, unavailable,
        not available, not allowed, not permitted, not defined, not installed, not implemented, out of
        memory, out of range, out of bounds, no space left, too many, too large, too long, segmentation
        fault, segfault, core dumped, bus error, illegal, killed, oomkilled, overflow*, deadlock*,
        corrupt*, truncated, mismatch*, incompatible, does not exist, doesn t exist, no module named, no
        matching, has no attribute, forbidden, unauthorized, unreachable, broken pipe, connection reset,
        malformed, assertion, assertionerror, sigsegv, sigabrt, sigkill, sigbus, sigill, exc_bad_access,
        exc_crash, not recognized, insufficient, violat*, unbound, over the threshold, over the limit,
        already in use, no rule to make, did not equal, is not a function, undeclared, uncaught,
        unhandled, crashloopbackoff, imagepullbackoff, unmet, exhausted, unsatisfiable, duplicate key,
        duplicate symbol, multiple definition, not a valid, syntax error, unimplemented, asserting,
        to alloc*, rejected, not compatible, authentication failed""",
    HINT_CUE: """missing, expected, unknown, must, timeout, does not, did not, doesn t, not built, wrong,
        bad, conflict*, already exists, expired, incorrect, not enough, only one, required, no
        longer, unused, errno, not specified, not set""",
    WARNING_CUE: "warning, warn, deprecated",
    # The longest match takes precedence, so these phrases suppress the cues that they contain.
    _NO_CUE: """no error, without error, on error, on failure, if error, werror, wno-error, fail fast, allow
        failure, expected fail, expected failure, xfail, error handling, non-fatal, as expected, no
        warning""",
}
_SPACE_BYTE = ord(" ")
_NORMALIZATION_TABLE = bytes(
    ord(character.lower())
    if character.isascii() and (character.isalnum() or character in "_-/\n")
    else _SPACE_BYTE
    for character in map(chr, range(256))
)


def _normalize_text(text: str) -> bytes:
    """Return `text` in lower case without punctuation. Each character is one byte, preserving offsets."""
    return text.encode("ascii", "replace").translate(_NORMALIZATION_TABLE)


def _generate_keywords() -> Iterator[tuple[bytes, int]]:
    """Yield each byte string to search for, with its cue flag."""
    for cue, phrases in _PHRASES_BY_CUE.items():
        for phrase in map(str.strip, phrases.split(",")):
            keyword = b" ".join(_normalize_text(phrase).split())
            if phrase.endswith("*"):
                yield keyword, cue
            else:
                yield keyword + b" ", cue
                yield keyword + b"\n", cue


_KEYWORD_CUES = [cue for _, cue in _generate_keywords()]
_KEYWORD_MATCHER = BytesAhoCorasick(
    [keyword for keyword, _ in _generate_keywords()], MatchKind.LeftmostLongest
)
# These keywords also match at the end of an identifier, as in ValueError or UserWarning.
_IDENTIFIER_SUFFIXES = (b"error", b"exception", b"warning", b"failed", b"failure")


def find_cues_by_line(text: str) -> dict[int, int]:
    """Return the cue flags of each line of `text` that has a cue, by zero-based line index."""
    normalized = _normalize_text(text) + b"\n"
    cues_by_index: dict[int, int] = {}
    line_index = 0
    offset = 0
    for keyword_index, start, _ in _KEYWORD_MATCHER.find_matches_as_indexes(normalized):
        cue = _KEYWORD_CUES[keyword_index]
        if cue and (
            normalized[start - 1] <= _SPACE_BYTE or normalized.startswith(_IDENTIFIER_SUFFIXES, start)
        ):
            line_index += normalized.count(b"\n", offset, start)
            offset = start
            cues_by_index[line_index] = cues_by_index.get(line_index, 0) | cue
    return cues_by_index


def find_line_cues(line: str) -> int:
    """Return the cue flags of the single `line`, or 0 if it has no cue."""
    return find_cues_by_line(line).get(0, _NO_CUE)
