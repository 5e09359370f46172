"""Normalizes a sentence and detects its cues, such as advice, a request, a success or a failure."""

import re
from functools import cache, lru_cache

from kb.threads.phrases import PHRASES, Cue, Phrase

# The tokens that `normalize_sentence` substitutes for text that varies between posts.
PLACEHOLDERS = ("CODE", "URL", "REF", "CHANGE", "VERSION", "NAME")

_URL = re.compile(r"https?://[^\s<>)\]\"|]+(?<!\?)")
_CHANGE_URL_PATH = re.compile(r"/(?:pull|commits?|merge_requests|pull-requests|cl|changeset|\+)/\w")
_THREAD_URL_PATH = re.compile(r"/(?:issues|discussions)/\d|/[A-Z][A-Z0-9]+-\d+")
_INLINE_CODE = re.compile(r"`+[^`\n]+`+")
_HTML_TAG = re.compile(r"</?(?:a|pre|p|b|i|br|img|code|details|summary)\b[^<>]{0,400}>")
_TICKET_KEY = re.compile(r"\b(?!(?:UTF|SHA|ISO|CVE|RFC|PEP)-)[A-Z]{2,20}-\d{1,7}\b(?!\.\d)")
_TOKEN = re.compile(r"[a-z0-9A-Z#@](?:[\w'@/#-]|[.:+](?=[^\W_]))*|[,:;?]")
_VERSION_NUMBER = re.compile(r"v?\d+(?:\.[\dx]+)+")
_REVISION_ID = re.compile(r"(?:[\w/-]+@)?(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}_?$|r\d{3,}$")

_AUXILIARY_VERBS = "do does did is are was were has have had could should would need"
_VERBS_BY_CONTRACTION = {"'ll": "will", "'ve": "have", "'d": "would", "'re": "are", "'m": "am"}
_CANONICAL_SPELLINGS = {
    **{verb + suffix: f"{verb} not" for verb in _AUXILIARY_VERBS.split() for suffix in ("n't", "nt")},
    **{f"{subject}'s": f"{subject} is" for subject in ("it", "that", "there", "here", "what", "everything")},
    **{
        subject + contraction: f"{subject} {verb}"
        for subject in ("i", "we", "you", "they", "it", "that", "this")
        for contraction, verb in _VERBS_BY_CONTRACTION.items()
    },
    **dict.fromkeys(("can't", "cant", "cannot"), "can not"),
    **dict.fromkeys(("won't", "wont"), "will not"),
    **dict.fromkeys(("thank", "thankyou", "thx", "thanx", "tnx"), "thanks"),
    **dict.fromkeys(("work-around", "workarounds"), "workaround"),
    **dict.fromkeys(("re-opening", "re-opened"), "reopening"),
    "re-open": "reopen",
    "im": "i am",
    "pls": "please",
}

# Words that turn the rest of their clause into a wish, a condition or a negation.
_NON_FACTUAL_MARKER = re.compile(
    r"\b(?:if|whether|unless|until|once(?! i )|when(?! using| i )|longer|hope|hopefully|should|would|could"
    r"|might"
    r"|may|will|must|can(?! (?:\w+ )?"
    r"(?:confirm|verify))|not|never|nothing|neither|none|to be|to get|to make|to have|expect|expected|please"
    r"|before"
    r"|case that|used to|previously|supposed|how(?! i )|make sure|guess|wish|needs?)\b"
)
_CLAUSE_BOUNDARY = re.compile(r" (?:[,;:]|but|and|so|then|though|although|however) ")
_YES_NO_QUESTION_START = re.compile(r"(?:NAME )?(?:is|are|was|could|might|can|does|do|maybe|perhaps) ")
_CONDITIONAL_START = re.compile(r"(?:\w+ ){0,2}(?:if|once|let me know|let us know)\b")

# These cues apply only if the sentence asserts the matched phrase as a fact.
_FACTUAL_CUES: frozenset[Cue] = frozenset(
    {"worked", "weak_success", "failed", "fixed", "implicit_fix", "duplicate", "reopened"}
)
_CUES_SUPPRESSED_BY_QUESTION: frozenset[Cue] = _FACTUAL_CUES | {
    "explanation",
    "cause",
    "action",
    "pending",
    "remedy",
    "fix_mention",
    "user_error",
}


def compile_phrase(phrase: Phrase) -> re.Pattern[str]:
    """Compile the pattern of `phrase`, for use on a normalized sentence that is prefixed with a space.

    The space replaces a word boundary, because a pattern that starts with a literal is searched faster.
    """
    trigger_alternation = "|".join(phrase.trigger_words.split())
    pattern = re.sub(r"(?<!\[)\^", "(?<=^ )", phrase.pattern).replace("§", f"(?:{trigger_alternation})")
    return re.compile(f" (?:{pattern})(?![^ ])")


@cache
def _build_rule_index() -> dict[str, list[tuple[Cue, re.Pattern[str]]]]:
    """Map each trigger word to its cues and patterns. This is lazy because answering a query skips it."""
    rules_by_word: dict[str, list[tuple[Cue, re.Pattern[str]]]] = {}
    for phrase in PHRASES:
        rule = (phrase.cue, compile_phrase(phrase))
        for word in phrase.trigger_words.split():
            rules_by_word.setdefault(word, []).append(rule)
    return rules_by_word


def normalize_sentence(sentence: str) -> str:
    """Return `sentence` as lower-case tokens separated by spaces.

    Inline code, URLs, thread references, commits and pull requests, version numbers and @mentions are
    replaced by the corresponding `PLACEHOLDERS`.
    """
    # Each substitution inserts a sentinel that survives tokenization and that `_normalize_token` recognizes.
    if "<" in sentence:
        sentence = _HTML_TAG.sub(" ", sentence)
    if "`" in sentence:
        sentence = _INLINE_CODE.sub(_get_code_sentinel, sentence)
    if "://" in sentence:
        sentence = _URL.sub(_get_url_sentinel, sentence)
    if "-" in sentence:
        sentence = _TICKET_KEY.sub("#1", sentence)
    tokens = _TOKEN.findall(sentence.lower().replace("’", "'").replace("´", "'"))
    return " ".join(map(_normalize_token, tokens))


def detect_cues(normalized_text: str) -> frozenset[Cue]:
    """Return the cues in `normalized_text`, which is the output of `normalize_sentence`."""
    cues: set[Cue] = set()
    rules_by_word = _build_rule_index()
    padded_text = " " + normalized_text
    for word in rules_by_word.keys() & normalized_text.split():
        for cue, pattern in rules_by_word[word]:
            if cue in cues:
                continue
            match = pattern.search(padded_text)
            if match and (cue not in _FACTUAL_CUES or _is_asserted(normalized_text, match)):
                cues.add(cue)
    _apply_cue_precedence(cues, normalized_text)
    return frozenset(cues)


def _apply_cue_precedence(cues: set[Cue], normalized_text: str) -> None:
    """Update `cues` in place: remove the cues that others override, and add those that others imply."""
    if normalized_text.endswith("?"):
        cues -= _CUES_SUPPRESSED_BY_QUESTION
        cues.add("question")
        if _YES_NO_QUESTION_START.match(normalized_text):
            cues.discard("similar")
    if "request" in cues:
        cues -= {"advice", "remedy", "hint", "worked", "failed", "explanation", "cause"}
    if "dismissal" in cues:
        cues -= {"explanation", "cause", "advice", "hint"}
    if not cues.isdisjoint(("request", "dismissal", "thanks", "failed", "affected", "filler")):
        cues.discard("fix_mention")
    if "metadata_edit" in cues:
        cues -= {"reopened", "advice", "action"}
        cues.add("filler")
    if "user_error" in cues:
        cues.add("cause")
    if "remedy" in cues:
        cues.add("advice")


def _is_asserted(normalized_text: str, match: re.Match[str]) -> bool:
    """Return whether `normalized_text` states `match` as a fact, not as a wish, condition or negation."""
    if not _CLAUSE_BOUNDARY.match(match[0]):
        clause_prefix = _CLAUSE_BOUNDARY.split(normalized_text[: match.start()])[-1]
        if _NON_FACTUAL_MARKER.search(clause_prefix):
            return False
    # "If I remove the flag, it works" reports an observation despite its conditional form.
    return not _CONDITIONAL_START.match(normalized_text) or normalized_text.startswith(("if i ", "once i "))


def _get_code_sentinel(code_match: re.Match[str]) -> str:
    """Return the sentinel for VERSION if `code_match` starts with a version number, otherwise for CODE."""
    return " 0.0 " if _VERSION_NUMBER.match(code_match[0], 1) else " @@ "


def _get_url_sentinel(url_match: re.Match[str]) -> str:
    """Return the sentinel for CHANGE, REF or URL, depending on the path in `url_match`."""
    if _CHANGE_URL_PATH.search(url_match[0]):
        return " r0000 "
    return " #1 " if _THREAD_URL_PATH.search(url_match[0]) else " @/ "


@lru_cache(maxsize=20_000)
def _normalize_token(token: str) -> str:
    """Return the canonical spelling of `token`, or the placeholder that replaces it."""
    if token in _CANONICAL_SPELLINGS or len(token) == 1 or token.isalpha():
        return _CANONICAL_SPELLINGS.get(token, token)
    if token[0] == "@":
        return {"@@": "CODE", "@/": "URL"}.get(token, "NAME")
    if "#" in token and token[-1].isdigit():
        return "REF"
    if _VERSION_NUMBER.match(token):
        return "VERSION"
    return "CHANGE" if _REVISION_ID.match(token) else token.rstrip("_'")
