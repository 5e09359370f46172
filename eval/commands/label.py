"""Implement `casebook label`, which prompts for a relevance label on the first match of each thread."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from textwrap import shorten

import click

from eval.replay.duplicates import build_report_query, is_parsable, load_dated_threads
from eval.replay.ratings import LABELLED_KIND, load_labelled_queries, save_label
from eval.replay.runner import ReplayStep, replay_queries
from eval.scoring.queries import LabelledQuery
from indexer.models.scope import UNRESTRICTED_SCOPE
from kb.entries import Entry
from kb.errors import CasebookError
from kb.paste import extract_error_lines
from kb.text.links import canonicalize_url
from service.answering.pipeline import AnswerPipeline
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_text, print_warning

_MAX_PREVIEW_CHARS = 500
# `shorten` collapses whitespace, so it needs a longer prefix of the text than it returns.
_MAX_PREVIEW_INPUT_CHARS = 4 * _MAX_PREVIEW_CHARS
_MAX_PREVIEW_ERROR_LINES = 3
_PROMPT_CHOICES = click.Choice(["y", "n", "s", "q"], case_sensitive=False)


@click.command("label")
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option(
    "--latest",
    "max_threads",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    help="How many unlabelled threads.",
)
@click.pass_obj
def label_matches(data_directory: Path, urls: tuple[str, ...], max_threads: int) -> None:
    """Mark the first matches of recent threads right or wrong. Name a thread to label it again."""
    pipeline = AnswerPipeline(open_knowledge_base(data_directory))
    database = pipeline.activity_database
    threads = load_dated_threads(pipeline.knowledge_base)
    for url in urls:
        if canonicalize_url(url) not in threads:
            raise CasebookError(f"{url} is not the address of an indexed thread with a date.")
    if urls:
        queries = _build_queries(threads, [canonicalize_url(url) for url in urls], len(urls))
    else:
        labelled_urls = {query.url for query in load_labelled_queries(database, threads)}
        unlabelled_urls = [url for url in reversed(threads) if url not in labelled_urls]
        queries = _build_queries(threads, unlabelled_urls, max_threads)
    if not queries:
        raise CasebookError("There is no thread left to label. Add or sync a tracker.")

    print_warning("Rebuilding what was known when these threads were filed.")
    saved_count = 0
    with closing(replay_queries(pipeline.knowledge_base, queries)) as replay_steps:
        for number, replay_step in enumerate(replay_steps, 1):
            matched_entry = _find_first_matched_entry(replay_step)
            if matched_entry is None:
                continue
            thread = threads[replay_step.query.url or ""]
            # The confidence is not printed, because it would bias the label that is used to calibrate it.
            _print_entry_preview(f"Thread {number} of {len(queries)}", thread)
            _print_entry_preview("First match", matched_entry)
            choice = click.prompt("\nThe same problem? Yes, no, skip or quit", type=_PROMPT_CHOICES)
            if choice == "q":
                break
            if choice != "s":
                save_label(database, thread.url, matched_entry.url, is_same_problem=choice == "y")
                saved_count += 1
    print_text(
        f"Labels saved: {saved_count}. `casebook eval --from-duplicates` and `casebook tune` use them."
    )


def _build_queries(threads: Mapping[str, Entry], urls: Sequence[str], limit: int) -> list[LabelledQuery]:
    """Return a query for each of the first `limit` parsable `threads` whose keys are listed in `urls`."""
    queries = (build_report_query(threads[url], LABELLED_KIND, []) for url in urls)
    return list(islice(filter(is_parsable, queries), limit))


def _find_first_matched_entry(replay_step: ReplayStep) -> Entry | None:
    """Return the first match for the query of `replay_step`, as it was at query time, or None."""
    first_match = replay_step.run_query().first_match
    if first_match is None:
        return None
    stored = replay_step.knowledge_base.store.entries.find_by_id(first_match.id, UNRESTRICTED_SCOPE)
    return stored.entry if stored else None


def _print_entry_preview(heading: str, entry: Entry) -> None:
    """Print `heading`, then the title, URL, truncated text and error lines of `entry`."""
    print_text()
    print_text(f"{heading}: {entry.title}", bold=True)
    print_text(entry.url, indent=2, dim=True)
    print_text(shorten(entry.text[:_MAX_PREVIEW_INPUT_CHARS], _MAX_PREVIEW_CHARS, placeholder=" …"), indent=2)
    for line in extract_error_lines(entry.text, _MAX_PREVIEW_ERROR_LINES):
        print_text(f"│ {line.text}", indent=2, fg="yellow")
