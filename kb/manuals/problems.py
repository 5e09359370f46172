"""Extract problems, with their symptoms, cause and remedy, from a section of a manual."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from kb.entries import Citation, Problem, Quote, Resolution, Step
from kb.manuals.passages import Passage, split_passages, strip_list_marker
from kb.manuals.samples import TROUBLESHOOTING_PATTERN, find_inline_messages, find_output_samples
from kb.paste.symptoms import extract_log_symptom

# Returns the citation for an offset in a section's text.
CitationBuilder = Callable[[int], Citation]

_ADVICE_PATTERN = re.compile(
    r"\b(?:to (?:\w+ly )?(?:fix|resolve|solve|avoid|prevent|address|correct|mitigate)|work[ -]?around"
    r"|(?:the|a|one) (?:fix|solution)|(?:fixed|resolved|solved|mitigated) (?:in|by|with)|please|recommend\w*"
    r"|make sure|you (?:can|should|must|need|may need|will need|have to))\b"
    r"|(?:^|[.,:;] |\bthen )\W{0,3}(?:add|apply|change|check|configure|confirm|consider|convert|delete"
    r"|disable|downgrade|edit|enable|ensure|increase|install|pass|recompile|reduce|reinstall|remove|replace"
    r"|restart|retry|run|set|specify|split|switch|try|uninstall|update|upgrade|use|verify) ",
    re.IGNORECASE,
)
# Introduces an example of incorrect usage, which must never be returned as a fix.
_COUNTEREXAMPLE_PATTERN = re.compile(
    r"\W*(?:erroneous|incorrect|wrong|bad|problematic|failing|before\W*$|don't do)"
    r"|.{0,200}\b(?:will|would) (?:fail|raise|cause|trigger|run into)\b.{0,60}:$",
    re.IGNORECASE,
)
# Under titles such as `Known issues (updated in May)` or `1.4.0`, each list item is a separate problem.
_PROBLEM_LIST_TITLE_PATTERN = re.compile(
    r"\b(?:issues|problems|limitations|errors|failures|fixes|faq|troubleshooting)\b|\d\.\d", re.I
)
# Limits for a section with no labelled remedy. The citation links to the remaining text.
_MAX_ADVICE_STEPS = 5
_MAX_FALLBACK_STEPS = 2


def extract_problems(
    title: str, text: str, context: str, build_citation: CitationBuilder
) -> tuple[Problem, ...]:
    """Return the problems that the section with `title` and `text` describes.

    `context` is the page's path and the headings above the section. `build_citation` returns the citation
    for an offset in `text`.
    """
    is_troubleshooting = bool(TROUBLESHOOTING_PATTERN.search(f"{context} {title}"))
    descriptions = list(_split_by_problem(split_passages(text)))
    problem_title = title if len(descriptions) == 1 else ""
    problems = []
    for passages in descriptions:
        combined_problem = _build_problem(problem_title, text, passages, is_troubleshooting, build_citation)
        item_problems = []
        if (
            combined_problem.symptoms
            and _PROBLEM_LIST_TITLE_PATTERN.search(title)
            and not _has_shared_remedy(passages)
        ):
            item_problems = [
                _build_problem("", text, item, is_troubleshooting, build_citation)
                for item in _split_by_item(passages)
            ]
        if _is_problem_list(item_problems, passages):
            problems += item_problems
        else:
            problems.append(combined_problem)
    return tuple(problem for problem in problems if problem != Problem())


def group_steps(text: str, passages: list[Passage]) -> list[list[Passage]]:
    """Group `passages` into steps: each passage with the code blocks that directly follow it in `text`."""
    groups: list[list[Passage]] = []
    for passage in passages:
        if groups and passage.form == "code" and not text[groups[-1][-1].end : passage.start].strip():
            groups[-1].append(passage)
        else:
            groups.append([passage])
    return groups


def find_candidate_steps(text: str, passages: list[Passage]) -> list[list[Passage]]:
    """Group the `passages` of `text` into steps, excluding supplementary text and counterexamples."""
    groups = group_steps(text, [passage for passage in passages if passage.role != "supplementary"])
    return [group for group in groups if not _is_counterexample(text, group)]


def get_step_text(text: str, group: list[Passage]) -> str:
    """Return the span of `text` that `group` covers, without a leading list marker."""
    span = text[group[0].start : group[-1].end]
    return strip_list_marker(span) if group[0].form == "item" else span.strip()


def _is_counterexample(text: str, group: list[Passage]) -> bool:
    """Return whether the label of `group`, or the sentence before its code, marks it as incorrect usage."""
    if _COUNTEREXAMPLE_PATTERN.match(group[0].label):
        return True
    return len(group) > 1 and bool(_COUNTEREXAMPLE_PATTERN.match(get_step_text(text, group[:1])))


def _split_by_problem(passages: list[Passage]) -> Iterator[list[Passage]]:
    """Yield the `passages` of each problem.

    After a remedy, a symptom or a passage with no role starts a new problem if another remedy follows.
    """
    last_remedy_offset = max((passage.start for passage in passages if passage.role == "remedy"), default=0)
    description: list[Passage] = []
    has_remedy = False
    for passage in passages:
        if has_remedy and passage.role in (None, "symptom") and passage.start < last_remedy_offset:
            yield description
            description = []
            has_remedy = False
        description.append(passage)
        if passage.role == "remedy":
            has_remedy = True
    yield description


def _has_shared_remedy(passages: list[Passage]) -> bool:
    """Return whether `passages` include a remedy that applies to all list items.

    A heading such as `Solution` applies to everything above it. An inline `Workaround:` applies to one item.
    """
    return any(passage.role == "remedy" and passage.is_under_heading for passage in passages)


def _split_by_item(passages: list[Passage]) -> Iterator[list[Passage]]:
    """Split `passages` at each caption, and at each list item that is not under a caption."""
    item: list[Passage] = []
    for passage in passages:
        is_under_caption = bool(passage.label) and not passage.is_under_heading
        starts_item = passage.form == "item" and not is_under_caption
        if item and passage.role is None and (starts_item or passage.label_offset != item[-1].label_offset):
            yield item
            item = []
        item.append(passage)
    yield item


def _is_problem_list(item_problems: list[Problem], passages: list[Passage]) -> bool:
    """Return whether `item_problems`, built from the items in `passages`, are separate problems.

    Separating them keeps one item's symptom from getting another item's fix. If the only symptom precedes
    the list, the items are steps for that symptom instead.
    """
    if not item_problems:
        return False
    first, *remaining = item_problems
    if any(problem.symptoms for problem in remaining):
        return True
    return bool(first.symptoms) and passages[0].form == "item"


def _build_problem(
    title: str, text: str, passages: list[Passage], is_troubleshooting: bool, build_citation: CitationBuilder
) -> Problem:
    """Build one problem from `title` and the `passages` of `text`.

    Inline messages count as symptoms only if `is_troubleshooting` is true or a passage is labelled as a
    symptom, cause or remedy.
    """
    if any(passage.role in ("symptom", "cause", "remedy") for passage in passages):
        is_troubleshooting = True
    samples = list(find_output_samples(text, passages, is_troubleshooting))
    outputs = [output for _, output in samples]
    symptoms = [extract_log_symptom(output) for output in outputs]
    if is_troubleshooting:
        symptoms.extend(find_inline_messages(title, text, passages, outputs))
    sample_passages = {
        passage for passage, _ in samples if passage.form == "code" and passage.role != "remedy"
    }
    groups = _find_remedy_steps(text, [passage for passage in passages if passage not in sample_passages])
    steps = tuple(Step(get_step_text(text, group), build_citation(group[0].start)) for group in groups)
    return Problem(
        symptoms=tuple(dict.fromkeys(symptoms)),
        cause=_extract_cause(text, passages, build_citation),
        resolution=Resolution("documented", steps) if steps else Resolution(),
    )


def _extract_cause(text: str, passages: list[Passage], build_citation: CitationBuilder) -> Quote | None:
    """Quote from `text` the first run of cause `passages` that share a label, or return None."""
    for (role, _), run in groupby(passages, lambda passage: (passage.role, passage.label_offset)):
        if role == "cause":
            cause_passages = list(run)
            start = cause_passages[0].start
            return Quote(text[start : cause_passages[-1].end].strip(), build_citation(start))
    return None


def _find_remedy_steps(text: str, passages: list[Passage]) -> list[list[Passage]]:
    """Return the labelled remedy steps in `passages`, else the steps with advice, else the first steps."""
    labelled_steps = group_steps(text, [passage for passage in passages if passage.role == "remedy"])
    if not labelled_steps:
        candidates = find_candidate_steps(text, passages)
        if advice_steps := _select_advice_steps(text, candidates):
            return advice_steps
        return [group for group in candidates if group[0].role != "symptom"][:_MAX_FALLBACK_STEPS]
    first_passage = labelled_steps[0][0]
    if first_passage.form != "code":
        return labelled_steps
    # Code directly under `Workaround:` needs the earlier sentence that explains it.
    preceding_prose = [
        passage
        for passage in passages
        if passage.end < first_passage.start and passage.form == "prose" and passage.role is None
    ]
    return _select_advice_steps(text, find_candidate_steps(text, preceding_prose)) + labelled_steps


def _select_advice_steps(text: str, groups: list[list[Passage]]) -> list[list[Passage]]:
    """Return the `groups` that give an instruction, with the lists that they introduce and any later code."""
    advice_steps: list[list[Passage]] = []
    is_advice = False
    for group in groups:
        continues_advice_list = is_advice and group[0].form == "item"
        if not continues_advice_list and len(advice_steps) >= _MAX_ADVICE_STEPS:
            break
        is_advice = continues_advice_list or _contains_advice(text, group[0])
        if is_advice or (advice_steps and group[-1].form == "code"):
            advice_steps.append(group)
    return advice_steps


def _contains_advice(text: str, passage: Passage) -> bool:
    """Return whether `passage` of `text` is a paragraph or list item that gives an instruction."""
    if passage.form not in ("prose", "item"):
        return False
    return bool(_ADVICE_PATTERN.search(" ".join(get_step_text(text, [passage]).split())))
