"""Prepare an entry for storage: redact secrets, and derive its resolution, cautions, passages and facts."""

from dataclasses import fields, is_dataclass, replace
from typing import cast

from indexer.ingestion.passages import select_passages
from indexer.store.entries import PreparedEntry
from indexer.store.keys import compute_digest
from kb.entries import Entry
from kb.text.cautions import add_cautions
from kb.text.environment import extract_versions
from kb.text.redaction import redact_secrets
from kb.threads import parse_thread

# A thread's opening post states its versions within this many characters of its start or its end.
VERSION_WINDOW_CHARS = 1500
# No credential is shorter. Most names, roles and dates are, so skipping them saves time.
MIN_SECRET_CHARS = 11


def prepare_entry(
    entry: Entry, file_name: str, source_digest: str, boilerplate: frozenset[str]
) -> PreparedEntry:
    """Return `entry`, which must already be redacted, with its derived data.

    The lines in `boilerplate` are ignored. `file_name` and `source_digest` are stored as they are.
    """
    if entry.kind == "thread":
        entry = parse_thread(entry, boilerplate)
    entry = add_cautions(entry)
    passages_by_digest = {compute_digest(text.encode()): text for text in select_passages(entry, boilerplate)}
    return PreparedEntry(entry, file_name, source_digest, passages_by_digest, _extract_facts(entry))


def redact_nested_strings[T](value: T) -> T:
    """Return `value` with credentials removed from every string, in nested tuples, dicts and dataclasses."""
    if isinstance(value, str):
        return cast(T, redact_secrets(value) if len(value) >= MIN_SECRET_CHARS else value)
    if isinstance(value, tuple):
        return cast(T, tuple(map(redact_nested_strings, value)))
    if isinstance(value, dict):
        return cast(T, {key: redact_nested_strings(item) for key, item in value.items()})
    if is_dataclass(value) and not isinstance(value, type):
        changes = {}
        for field in fields(value):
            old_value = getattr(value, field.name)
            if old_value and (new_value := redact_nested_strings(old_value)) != old_value:
                changes[field.name] = new_value
        return replace(value, **changes) if changes else value
    return value


def _extract_facts(entry: Entry) -> dict[str, str]:
    """Return the versions of the products and hardware that `entry` mentions, by name."""
    if entry.kind == "thread":
        text = entry.text
        if len(text) >= 2 * VERSION_WINDOW_CHARS:
            text = f"{text[:VERSION_WINDOW_CHARS]}\n{text[-VERSION_WINDOW_CHARS:]}"
        return extract_versions(text)
    facts = {name: version for problem in entry.problems for name, version in problem.fixed_in.items()}
    if entry.release:
        facts[entry.release.product] = entry.release.version
    return {name: value for name, value in (facts | entry.seen_on).items() if name}
