"""Generate draft case files for a curator to edit, and detect cases that their thread has outdated."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from kb.case_format.front_matter import CASE_STATUSES
from kb.case_format.steps import QUOTE_FENCE_LANGUAGE, format_citation_link, parse_quotes
from kb.entries import ISO_DATE_CHARS, Entry, Problem, Quote, Status, Step
from kb.errors import CasebookError
from kb.text.markdown import normalize_newlines, parse_sections, wrap_in_fence
from kb.text.tokenization import mask_variable_values, tokenize_text

_SYMPTOM_HINT = "<!-- Say in a sentence how this shows. Each block must identify the problem on its own. -->"
_RESOLUTION_HINT = "<!-- When a fix is known, add it under a Resolution heading and change the status. -->"
_MAX_TITLE_CHARS = 100
# Strings that YAML parses unchanged without quotes.
_PLAIN_YAML_SCALAR_PATTERN = re.compile(r"\w(?:[^:#]|:(?=\S)|(?<=\S)#)*")


def draft_case(thread: Entry, problem_index: int = 0) -> str:
    """Return the text of a case file for the problem at `problem_index` in `thread`.

    Parsing the result with `parse_case` gives the same quotes. Raise CasebookError if `problem_index` is out
    of range.
    """
    problem_count = len(thread.problems)
    if not 0 <= problem_index < problem_count:
        raise CasebookError(
            f"{thread.url}: there is no problem number {problem_index + 1}; the thread has {problem_count}"
        )
    problem = thread.problems[problem_index]
    resolution = problem.resolution
    cited_urls = [*problem.fixed_by, problem.refers_to, thread.duplicate_of]
    # The thread's title describes only its main problem.
    title = _build_title(problem.symptoms[0]) if problem_index > 0 and problem.symptoms else thread.title
    fields = {
        "title": title,
        "url": thread.url,
        "status": _to_case_status(resolution.status) if resolution.steps else "unresolved",
        "date": (thread.date or "")[:ISO_DATE_CHARS],
        "fixed_in": problem.fixed_in,
        "tags": thread.tags,
        "also_cites": list(dict.fromkeys(url for url in cited_urls if url)),
    }
    paragraphs = _format_symptom_section(problem.symptoms)
    if not resolution.steps:
        paragraphs.append(_RESOLUTION_HINT)
    if problem.cause:
        paragraphs += _format_quote_section("Cause", [problem.cause], thread.url)
    paragraphs += _format_quote_section("Resolution", resolution.steps, thread.url)
    for alternative in resolution.alternatives:
        heading = f"Alternative ({_to_case_status(alternative.status)})"
        paragraphs += _format_quote_section(heading, alternative.steps, thread.url)
    paragraphs += _format_quote_section("Did not work", resolution.did_not_work, thread.url)
    return _format_case_file(fields, paragraphs)


def draft_case_from_error(lines: Sequence[str]) -> str:
    """Return the text of an unresolved case for an error that has no thread.

    The first of `lines` must be the primary error line. Raise CasebookError if all `lines` are blank.
    """
    symptom = "\n".join(line.strip() for line in lines if line.strip())
    if not symptom:
        raise CasebookError("There is no error text to draft a case from; give at least one line of it.")
    fields = {"title": _build_title(symptom), "status": "unresolved"}
    return _format_case_file(fields, [*_format_symptom_section([symptom]), _RESOLUTION_HINT])


def find_stale_reason(case: Entry, thread: Entry) -> str | None:
    """Return why `case` is out of date with the `thread` it was written from, or None if it is current."""
    status = case.problems[0].resolution.status
    if status != "unresolved":
        if thread.state != "closed" and thread.state_reason == "reopened":
            return f'the case is "{status}" but {thread.url} has been reopened; check that the fix holds'
        return None
    if not thread.problems:
        return None
    case_terms = _get_symptom_terms(case.problems[0])
    closest_problem = max(thread.problems, key=lambda problem: len(case_terms & _get_symptom_terms(problem)))
    fix = _describe_new_fix(closest_problem, case)
    return f'the case is "unresolved" but its thread now has {fix}; add it to the case' if fix else None


def _describe_new_fix(problem: Problem, case: Entry) -> str | None:
    """Describe a fix that the thread's `problem` has and the unresolved `case` lacks, or return None."""
    resolution = problem.resolution
    if resolution.steps and resolution.status != "duplicate":
        step = resolution.steps[0]
        url = step.citation.url
        # If the case quotes or links unconfirmed advice, the curator saw it and chose "unresolved" anyway.
        is_linked = url != case.url and re.search(rf"{re.escape(url)}\b", case.text)
        is_cited = step.text in case.text or is_linked
        if resolution.status in ("confirmed", "fixed") or not is_cited:
            return f"a fix ({resolution.status}) at {url}"
    if problem.fixed_in:
        product, version = next(iter(problem.fixed_in.items()))
        release_name = f"{product} {version}".strip()
        return f"a fix in {release_name}"
    return f"a fix in {problem.fixed_by[0]}" if problem.fixed_by else None


def _get_symptom_terms(problem: Problem) -> set[str]:
    return set(tokenize_text("\n".join(problem.symptoms)))


def _to_case_status(status: Status) -> Status:
    """Return `status` if it is valid for a case that has steps, otherwise "proposed"."""
    return status if status in CASE_STATUSES and status != "unresolved" else "proposed"


def _build_title(symptom: str) -> str:
    """Return the first line of `symptom`, masked and truncated to _MAX_TITLE_CHARS."""
    line = mask_variable_values(symptom.strip().partition("\n")[0])
    return textwrap.shorten(line, _MAX_TITLE_CHARS, placeholder="") or line[:_MAX_TITLE_CHARS]


def _format_case_file(fields: Mapping[str, object], paragraphs: Iterable[str]) -> str:
    """Return a Markdown file with the non-empty `fields` as front matter and `paragraphs` as its body."""
    front_matter = "".join(f"{key}: {_format_yaml_value(value)}\n" for key, value in fields.items() if value)
    return f"---\n{front_matter}---\n\n" + "\n\n".join(paragraphs) + "\n"


def _format_yaml_value(value: object) -> str:
    """Serialize `value` as one line of YAML, quoting a string only if necessary."""
    if isinstance(value, str):
        value = " ".join("".join(char if char.isprintable() else " " for char in value).split())
        if _PLAIN_YAML_SCALAR_PATTERN.fullmatch(value):
            return value
    return json.dumps(value, ensure_ascii=False)


def _format_symptom_section(symptoms: Iterable[str]) -> list[str]:
    """Return the paragraphs of a Symptom section, with `symptoms` masked, deduplicated and fenced."""
    masked_symptoms = ("\n".join(map(mask_variable_values, symptom.splitlines())) for symptom in symptoms)
    return ["## Symptom", _SYMPTOM_HINT, *map(wrap_in_fence, dict.fromkeys(masked_symptoms))]


def _format_quote_section(heading: str, quotes: Sequence[Quote | Step], thread_url: str) -> list[str]:
    """Return the paragraphs of a section with `heading` and `quotes`, or none if `quotes` is empty."""
    if not quotes:
        return []
    return [f"## {heading}", *(_format_quote(quote, thread_url) for quote in quotes)]


def _format_quote(quote: Quote | Step, thread_url: str) -> str:
    """Format `quote` with its citation link, which points to `thread_url` if the quote has no URL.

    A quote that would not parse back unchanged as plain Markdown is put in a fenced block.
    """
    citation = replace(quote.citation, url=quote.citation.url or thread_url)
    text = normalize_newlines(quote.text)
    link = format_citation_link(citation)
    markdown = f"{text}\n\n{link}"
    # Parsing two copies also detects a quote that would merge with an adjacent one.
    two_copies = f"{markdown}\n\n{markdown}"
    round_trips = [parsed.text for parsed in parse_quotes(two_copies, citation)] == [text, text]
    if round_trips and not any(section.level for section in parse_sections(two_copies)):
        return markdown
    return f"{wrap_in_fence(text, QUOTE_FENCE_LANGUAGE)}\n\n{link}"
