"""Selects example queries for the home page from the knowledge base."""

from dataclasses import replace

from indexer.models.scope import Scope
from kb.entries import Entry
from kb.text.tokenization import WILDCARD
from service.application import Application

MAX_EXAMPLES = 4
MAX_SCANNED_ENTRIES = 40
# An example must be long enough to identify one problem, and short enough to read quickly.
MIN_EXAMPLE_CHARS = 35
MAX_EXAMPLE_CHARS = 109


def select_example_queries(application: Application, scope: Scope) -> list[str]:
    """Return up to MAX_EXAMPLES queries from the entries of `application` that `scope` may read.

    Prefers symptoms of curated cases, then symptoms of solved entries, and falls back to titles.
    """
    case_scope = replace(scope, kinds=frozenset({"case"}))
    solved_scope = replace(scope, statuses=frozenset({"confirmed", "fixed", "documented"}))
    for candidate_scope in (case_scope, solved_scope):
        symptoms = [
            symptom
            for stored_entry in application.list_entries(candidate_scope, MAX_SCANNED_ENTRIES)
            if (symptom := _find_example_symptom(stored_entry.entry))
        ]
        if symptoms:
            stride = max(1, len(symptoms) // MAX_EXAMPLES)
            return list(dict.fromkeys(symptoms[::stride]))[:MAX_EXAMPLES]
    return [stored_entry.entry.title for stored_entry in application.list_entries(scope, MAX_EXAMPLES)]


def _find_example_symptom(entry: Entry) -> str | None:
    """Return the first single-line symptom of `entry` that has a suitable length and no wildcard, if any."""
    if entry.status == "unresolved":
        return None
    for symptom in entry.problems[0].symptoms:
        has_suitable_length = MIN_EXAMPLE_CHARS <= len(symptom) <= MAX_EXAMPLE_CHARS
        if has_suitable_length and WILDCARD not in symptom and "\n" not in symptom:
            return symptom
    return None
