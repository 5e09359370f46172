"""Select the passages of a manual section that answer a query."""

import re
from collections import Counter
from itertools import groupby

from kb.entries import Citation, Entry, Step
from kb.manuals.passages import Passage, split_passages
from kb.manuals.problems import find_candidate_steps, get_step_text, group_steps
from kb.text.cautions import build_caution
from kb.text.tokenization import tokenize_text

# No more steps are added after this many words. Further text is usually background, or covers other cases.
_WORD_COUNT_THRESHOLD = 50
# A longer section is not parsed at query time. Its stored steps are returned instead.
_MAX_SECTION_CHARS = 8_000
# Applies to the query and to each text that is compared with it.
_MAX_COMPARED_CHARS = 1_000
_WHY_QUESTION_PATTERN = re.compile(
    r"(?:^|[.?!:] +)why\b|\bwhat(?: \w+){0,3} (?:caus(?:e[sd]?|ing)|reason)\b", re.I | re.M
)
_NUMBERED_STEP_PATTERN = re.compile(r" ?(?:[-*] +)?(?:step )?\d{1,2}[.):]", re.IGNORECASE)
_STOPWORDS = frozenset(
    tokenize_text(
        "a an and are as at be by can do does for from get has have how i if in is it my not of on or "
        "that the there this to use we what when where which why will with you your"
    )
)


def select_relevant_steps(entry: Entry, query: str) -> tuple[Step, ...]:
    """Return the spans of the doc `entry` that best answer `query`.

    If `query` matched a symptom, the caller should prefer the remedy of that symptom's problem.
    """
    text = entry.text
    query = query[:_MAX_COMPARED_CHARS]
    query_terms = set(tokenize_text(query)) - _STOPWORDS
    if len(entry.problems) > 1:
        problem_texts = [
            " ".join([*problem.symptoms, *(step.text for step in problem.resolution.steps)])
            for problem in entry.problems
        ]
        return entry.problems[_find_best_match_index(problem_texts, query_terms)].resolution.steps
    stored_steps = entry.problems[0].resolution.steps if entry.problems else ()
    if len(text) > _MAX_SECTION_CHARS:
        return stored_steps
    passages = [
        passage for passage in split_passages(text) if passage.role not in ("symptom", "supplementary")
    ]
    if subsection := _find_requested_subsection(passages, query_terms):
        groups = group_steps(text, subsection)
    elif any(passage.role == "remedy" for passage in passages):
        groups = _select_labelled_steps(text, passages, query)
    elif stored_steps and entry.problems[0].symptoms:
        # The passages most similar to the query would only repeat the error message.
        return stored_steps
    else:
        groups = _select_similar_steps(entry, passages, query_terms)
    stored_steps_by_text = {step.text: step for step in stored_steps}
    citation = Citation(entry.url, date=entry.date)
    steps = []
    for group in groups:
        step_text = get_step_text(text, group)
        steps.append(
            stored_steps_by_text.get(step_text) or Step(step_text, citation, build_caution(step_text))
        )
    return tuple(steps) or stored_steps


def _find_requested_subsection(passages: list[Passage], query_terms: set[str]) -> list[Passage]:
    """Return the first run of `passages` with no role whose label the query names, or an empty list.

    `query_terms` must contain every term of a multi-word label, or share the term "detail" with the label.
    """
    for label, run in groupby(passages, lambda passage: passage.label):
        label_terms = set(tokenize_text(label)) - _STOPWORDS
        subsection = list(run)
        is_named_in_query = len(label_terms) > 1 and label_terms <= query_terms
        if subsection[0].role is None and (is_named_in_query or "detail" in label_terms & query_terms):
            return subsection
    return []


def _select_labelled_steps(text: str, passages: list[Passage], query: str) -> list[list[Passage]]:
    """Return the remedy steps in the `passages` of `text`, preceded by the cause if `query` asks why."""
    remedy_passages = [passage for passage in passages if passage.role == "remedy"]
    groups = group_steps(text, remedy_passages)
    # A remedy that contains commands is a procedure, which must not be truncated.
    if not any(passage.form == "code" for passage in remedy_passages):
        groups = _truncate_steps(text, groups)
    cause_passages = [passage for passage in passages if passage.role == "cause"]
    if cause_passages and _WHY_QUESTION_PATTERN.search(query):
        return group_steps(text, cause_passages) + groups
    return groups


def _select_similar_steps(
    entry: Entry, passages: list[Passage], query_terms: set[str]
) -> list[list[Passage]]:
    """Return the step in the `passages` of `entry` that best matches `query_terms`, and the next few."""
    if not entry.trail:
        # In a plain-text note, the text before the first heading is metadata such as keywords.
        passages = [passage for passage in passages if passage.is_under_heading] or passages
    groups = find_candidate_steps(entry.text, passages)
    best_index = _find_best_match_index([get_step_text(entry.text, group) for group in groups], query_terms)
    return _truncate_steps(entry.text, groups[best_index:])


def _find_best_match_index(texts: list[str], query_terms: set[str]) -> int:
    """Return the index of the text in `texts` that best matches `query_terms`, or 0 if `texts` is empty.

    Each matching term is weighted by the inverse of the number of texts that contain it.
    """
    matches_per_text = [query_terms.intersection(tokenize_text(text[:_MAX_COMPARED_CHARS])) for text in texts]
    document_frequencies = Counter(term for terms in matches_per_text for term in terms)
    scores = [sum(1 / document_frequencies[term] for term in terms) for terms in matches_per_text]
    return max(range(len(texts)), key=scores.__getitem__, default=0)


def _truncate_steps(text: str, groups: list[list[Passage]]) -> list[list[Passage]]:
    """Return the leading `groups` of `text` that reach _WORD_COUNT_THRESHOLD.

    The result never ends before a numbered step, or after a colon that introduces the next step.
    """
    word_count = 0
    follows_colon = False
    for index, group in enumerate(groups):
        start = group[0].start
        end = group[-1].end
        continues_previous = follows_colon or _NUMBERED_STEP_PATTERN.match(text, start)
        if word_count >= _WORD_COUNT_THRESHOLD and not continues_previous:
            return groups[:index]
        word_count += len(text[start:end].split())
        follows_colon = text[end - 1] == ":"
    return groups
