"""Rule-based classification of a message as a follow-up with an intent, or as a new paste.

A clause has an intent only if each of its words matches a rule or is ignorable. Thus `that didn't work` is a
follow-up, while `Error: health check didn't work` is a paste.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kb.paste.keywords import FAILURE_CUE, REASON_CUE, find_cues_by_line
from kb.text.environment import EnvironmentVocabulary, parse_environment
from kb.text.tokenization import tokenize_text

Intent = Literal["failed", "wrong", "worked", "why", "fact", "thanks", "unclear"]

MAX_FOLLOW_UP_CHARS = 300
# A follow-up may include a remark of this length, such as "you saved my day". A longer one is a new question.
MAX_REMARK_WORDS = 6
# A statement such as "I am running FreeBSD" may have this many words that are not in the vocabulary.
MAX_UNRECOGNIZED_FACT_WORDS = 2


@dataclass(frozen=True, slots=True)
class IntentRule:
    """A regular expression that signals `intent`, with an `example` that the tests run."""

    intent: Intent
    pattern: str
    example: str


_FIX_VERB_PATTERN = r"(?:work|help|fix|solve|resolve|do the trick)"
# In priority order: the first rule that matches a clause determines its intent.
INTENT_RULES = (
    IntentRule(
        "wrong",
        r"not (?:my|our|the|the same|the right) (?:problem|error|issue|case|one)|not it|not relevant"
        r"|irrelevant|unrelated|(?:wrong|different) (?:problem|error|issue|case|match|answer)|does not apply"
        r"|neither(?: of (?:them|those|these))?$|none of (?:them|those|these)$",
        "that's not my problem",
    ),
    IntentRule(
        "failed",
        rf"(?:not|never|neither|none|nothing)(?: \w+){{0,3}}? {_FIX_VERB_PATTERN}(?:s|d|ed|ing)?"
        r"(?: anything| (?:the|my) (?:error|issue))?"
        r"|no (?:luck|change|effect|difference|joy|good|dice)|nothing (?:has )?changed|not change anything"
        r"|not make (?:a|any) difference|(?:failed|fails|broke) (?:too|again|as well)",
        "that didn't work",
    ),
    IntentRule(
        "failed",
        r"(?:(?:error|issue) is )?still(?: \w+){0,3}? "
        r"(?:fail(?:s|ed|ing)?|broken|crash(?:es|ing)|happen(?:s|ing)|there|errors?|it)"
        r"|same (?:error|problem|issue|thing|result|message|failure)"
        r"|(?:error|problem|issue|it) (?:persists|remains)",
        "still getting the same error",
    ),
    IntentRule(
        "failed",
        r"already (?:tried|did|done)|(?:tried|did|done) (?:that|it|this) already"
        r"|(?:anything|something|what) else"
        r"|(?:other|another|next|more) (?:ideas?|options?|fix(?:es)?|ways?|remedy|suggestions?|workarounds?)"
        r"|^(?:what )?next(?: one)?$|^nope$|what now"
        r"|cannot do that|(?:i|we) cannot (?:upgrade|update|change)",
        "I already tried that",
    ),
    IntentRule(
        "worked",
        r"worked|works|working now|helped|fixed|solved|resolved|did the trick|that did it|that was it"
        r"|all good|(?:error|problem|issue) (?:is |has )?gone",
        "thanks, that worked",
    ),
    IntentRule(
        "why",
        r"why(?: happen(?:s|ed|ing)?| fail(?:s|ed|ing)?)?|how come|explain|what(?: \w+){0,3}? "
        r"(?:caus(?:e|es|ed|ing)|reason|mean|went wrong)|(?:root )?cause",
        "why does this happen?",
    ),
    IntentRule(
        "thanks",
        r"thanks?(?: you)?(?: a lot| so much| very much)?|thx|ty|cheers|^ok(?:ay)?$|got it",
        "thanks!",
    ),
)
_INTENT_PATTERNS = [(rule.intent, re.compile(rf"\b(?:{rule.pattern})\b")) for rule in INTENT_RULES]
# If the clauses of a message have different intents, the earliest in this tuple is used.
_INTENT_PRIORITY: tuple[Intent, ...] = ("wrong", "failed", "worked", "why", "fact", "thanks")

_STOPWORD_TEXT = """a actually afraid again ah all also am an and any are awesome be been can cool could did
    do does doing either fine fix for get getting got great had has have here hm hmm i is it its just me my
    nah nice no now of oh ok okay one our out perfect perfectly please problem really sadly see seeing seem
    seems show so solution sorry step steps still suggestion thank thanks that the them there these this those
    though to too tried try unfortunately us was we well what will workaround yeah yep yes you your"""
_STOPWORDS = frozenset(tokenize_text(_STOPWORD_TEXT))
_CONVERSATIONAL_WORDS = frozenset(
    tokenize_text("about explain hello help hey hi how mean more sure tell wait which")
)
_STEP_REFERENCE_PATTERN = re.compile(r"\bstep \d\b")
_WHY_QUESTION_WORDS = frozenset(tokenize_text("happen error fail issue"))
_FACT_STATEMENT_WORDS = frozenset(
    tokenize_text("on with using running version v release in at installed instance sdk")
)
_FACT_STATEMENT_PATTERN = re.compile(
    r"(?:i am|we are|it is|this is) (?:on|using|running(?! (?:out|into|low)))\b|(?:i|we) (?:use|run)\b"
)
_CLAUSE_PATTERN = re.compile(r"(?:[^,;.!?\n—–]|\.(?=\w))+\??")
_CLAUSE_SEPARATOR_PATTERN = re.compile(r" (?:but|-) |[:;]-?[()]")
# Punctuation of labels, brackets and paths, which occurs in program output but not in chat messages.
_PROGRAM_OUTPUT_PATTERN = re.compile(r"[:\[\]{}<>/\\|]")
# Words that qualify a report of success, as in "that worked, but only once".
_QUALIFIER_PATTERN = re.compile(r"\b(?:but|then|until|only|not|before|except|if|how|what)\b|\?")
_CONTRACTION_EXPANSIONS = (
    (re.compile(r"\bcan'?t\b"), "cannot"),
    (re.compile(r"\b(did|does|do|is|was|has|have|had|wo|are)n'?t\b"), r"\1 not"),
    (re.compile(r"\bwo\b"), "will"),
    (re.compile(r"\bi'?m\b"), "i am"),
    (re.compile(r"\b(that|what|there)s\b|'s\b"), r"\1 is"),
    (re.compile(r"'re\b"), " are"),
    (re.compile(r"'ve\b"), " have"),
)


@dataclass(frozen=True, slots=True)
class FollowUp:
    """The classification of a message. If `intent` is None, the message is a new paste or question."""

    intent: Intent | None = None
    # The environment facts that the message states.
    facts: Mapping[str, str] = field(default_factory=dict)
    # Whether a new paste starts with a report of failure, such as "that didn't work".
    starts_with_failure: bool = False


def parse_follow_up(text: str, vocabulary: EnvironmentVocabulary, remedy_text: str = "") -> FollowUp:
    """Classify the message `text`, using `vocabulary` to recognize environment facts.

    The words of `remedy_text`, the current remedy, are ignored, because a user may write them in place of
    "that": "restarting the pool didn't help".
    """
    text = text.strip()
    is_short = len(text) <= MAX_FOLLOW_UP_CHARS
    message = _normalize_message(text[:MAX_FOLLOW_UP_CHARS])
    ignored_words = _STOPWORDS | set(tokenize_text(remedy_text))
    clauses = _split_clauses(message)

    intents: set[Intent] = set()
    facts: dict[str, str] = {}
    unrecognized_clauses = []
    for clause in clauses:
        intent, clause_facts = _classify_clause(clause, vocabulary, ignored_words)
        facts.update(clause_facts)
        if intent:
            intents.add(intent)
        elif set(tokenize_text(clause)) - ignored_words:
            unrecognized_clauses.append(clause)

    is_qualified_success = (
        "worked" in intents and "failed" not in intents and _QUALIFIER_PATTERN.search(message)
    )
    if is_short and intents and not is_qualified_success and _is_short_remark(" ".join(unrecognized_clauses)):
        return FollowUp(min(intents, key=_INTENT_PRIORITY.index), facts)
    if is_short and not intents and _has_only_conversational_words(message):
        return FollowUp("unclear")
    if not clauses:
        return FollowUp()
    text_before_colon, _, _ = clauses[0].partition(":")
    first_intent, _ = _classify_clause(text_before_colon, vocabulary, ignored_words)
    return FollowUp(starts_with_failure=first_intent == "failed")


def _normalize_message(text: str) -> str:
    """Lowercase `text`, remove backticks, expand contractions and collapse spaces."""
    text = text.lower().replace("’", "'").replace("`", "")
    for pattern, expansion in _CONTRACTION_EXPANSIONS:
        text = pattern.sub(expansion, text)
    return re.sub(r"[^\S\n]+", " ", text)


def _split_clauses(message: str) -> list[str]:
    clauses = _CLAUSE_PATTERN.findall(_CLAUSE_SEPARATOR_PATTERN.sub(",", message))
    return [clause.strip() for clause in clauses if re.search(r"\w", clause)]


def _classify_clause(
    clause: str, vocabulary: EnvironmentVocabulary, ignored_words: frozenset[str]
) -> tuple[Intent | None, dict[str, str]]:
    """Return the intent of `clause` and its environment facts, or `(None, {})` if it has no intent."""
    if _PROGRAM_OUTPUT_PATTERN.search(clause):
        return None, {}
    statement = clause.rstrip("?")
    facts = parse_environment(statement, vocabulary)
    if not facts:
        facts = parse_environment(statement.removeprefix("sdk "), vocabulary)
    if facts:
        ignored_words |= _FACT_STATEMENT_WORDS | set(tokenize_text(" ".join((*facts, *facts.values()))))
    intent, remaining_words = _match_intent_rules(clause)
    unrecognized_words = remaining_words - ignored_words

    if intent == "why":
        # "Why does pip fail?" is a new question, even if the current remedy mentions pip.
        if remaining_words - _STOPWORDS - _WHY_QUESTION_WORDS:
            return None, {}
        return "why", {}
    if intent:
        if unrecognized_words:
            return None, {}
        if facts and intent == "thanks":
            return "fact", facts
        return intent, facts
    is_fact_statement = (
        _FACT_STATEMENT_PATTERN.search(clause)
        and len(unrecognized_words - _FACT_STATEMENT_WORDS) <= MAX_UNRECOGNIZED_FACT_WORDS
        and not _has_error_keywords(clause)
    )
    has_only_facts = facts and not unrecognized_words
    if (is_fact_statement or has_only_facts) and "?" not in clause:
        return "fact", facts
    return None, {}


def _match_intent_rules(clause: str) -> tuple[Intent | None, set[str]]:
    """Return the intent of the first rule that matches `clause`, and the words that no rule matches."""
    remaining_text = clause.rstrip("? ")
    first_intent: Intent | None = None
    for intent, pattern in _INTENT_PATTERNS:
        remaining_text, match_count = pattern.subn(" ", remaining_text)
        if match_count and first_intent is None:
            first_intent = intent
    return first_intent, set(tokenize_text(remaining_text))


def _has_only_conversational_words(text: str) -> bool:
    """Return whether `text` has no searchable content, like "yes" or "how do I do step 1?".

    As a new query such a message would match nothing, and would replace the conversation's paste.
    """
    if _PROGRAM_OUTPUT_PATTERN.search(text):
        return False
    return set(tokenize_text(_STEP_REFERENCE_PATTERN.sub("", text))) <= _STOPWORDS | _CONVERSATIONAL_WORDS


def _is_short_remark(text: str) -> bool:
    """Return whether `text` is short prose without digits, symbols or error keywords."""
    return (
        len(text.split()) <= MAX_REMARK_WORDS
        and not re.search(r"[^\w ']|[\d_]", text)
        and not _has_error_keywords(text)
    )


def _has_error_keywords(text: str) -> bool:
    return any(flags & (FAILURE_CUE | REASON_CUE) for flags in find_cues_by_line(text).values())
