"""Implement `casebook draft`, which converts a thread to a case file."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from indexer.ingestion.preparation import redact_nested_strings
from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from indexer.models.source_events import SkippedItem, Source, SyncState
from indexer.settings import TrackerSettings, read_settings
from indexer.sources import read_source
from indexer.sources.github import fetch_thread
from kb.case_format.drafts import draft_case
from kb.entries import Entry
from kb.errors import CasebookError
from kb.threads import parse_thread
from service.answering.releases import infer_fix_version
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_text
from service.rendering.control_characters import strip_control_characters

THREAD_SCOPE = Scope(kinds=frozenset({"thread"}))
# The number of source events that are searched for skip reasons if a file contains no thread.
MAX_REPORTED_EVENTS = 3


@click.command("draft")
@click.argument("thread_location", metavar="URL_OR_FILE")
@click.option(
    "--problem",
    "problem_number",
    type=click.IntRange(1),
    default=1,
    help="Which problem, where the thread has several.",
)
@click.option(
    "--output",
    "-o",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this new file.",
)
@click.pass_obj
def write_case_draft(
    data_directory: Path, thread_location: str, problem_number: int, output_path: Path | None
) -> None:
    """Write a case from a thread, for a person to edit and commit.

    URL_OR_FILE is an indexed thread's address or id, a GitHub issue's address, or a file with one thread.
    """
    thread = _load_thread(data_directory, thread_location)
    case_text = strip_control_characters(draft_case(thread, problem_number - 1))
    if output_path is None:
        click.echo(case_text, nl=False)
        return
    try:
        with output_path.open("x", encoding="utf-8") as file:
            file.write(case_text)
    except OSError as error:
        raise CasebookError(f"{output_path} was not written: {error.strerror}.") from error
    print_text(f"Wrote {output_path}")


def _load_thread(data_directory: Path, location: str) -> Entry:
    """Return the thread at `location`, trying a file, the knowledge base and GitHub in that order."""
    if os.path.exists(location):  # noqa: PTH110 (Path.exists raises on a URL that is too long for a file name)
        return parse_thread(redact_nested_strings(_read_thread_file(Path(location))))
    knowledge_base = open_knowledge_base(data_directory)
    entry_store = knowledge_base.store.entries
    stored_entry = entry_store.find_by_id(location, THREAD_SCOPE)
    if stored_entry is None:
        stored_entry = next(iter(entry_store.find_by_url(location, THREAD_SCOPE)), None)
    if stored_entry is not None:
        # The case will replace the thread in answers, so it must include the fix version from release notes.
        index = knowledge_base.get_snapshot().restrict_to(UNRESTRICTED_SCOPE)
        problems = tuple(
            infer_fix_version(stored_entry, problem, index, entry_store)
            for problem in stored_entry.entry.problems
        )
        return replace(stored_entry.entry, problems=problems)
    if "://" not in location:
        raise CasebookError(f'"{location}" is not a file, an address or the id of an indexed thread.')
    return parse_thread(
        redact_nested_strings(fetch_thread(location, read_settings(TrackerSettings, data_directory)))
    )


def _read_thread_file(path: Path) -> Entry:
    """Return the only thread in the file at `path`. Raise CasebookError if it has none or several."""
    source = Source(path.name, str(path.resolve()))
    with TemporaryDirectory() as work_directory:
        events = list(read_source(source, SyncState(), Path(work_directory)))
    threads = [event for event in events if isinstance(event, Entry) and event.kind == "thread"]
    if len(threads) > 1:
        raise CasebookError(f"{path} holds {len(threads)} threads. Add it, then draft one by its address.")
    if not threads:
        skipped_items = [event for event in events[:MAX_REPORTED_EVENTS] if isinstance(event, SkippedItem)]
        reasons = "".join(f" ({item.reason})" for item in skipped_items)
        raise CasebookError(f"{path} holds no thread{reasons}.")
    return threads[0]


command = write_case_draft
