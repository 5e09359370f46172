"""Prints text, JSON, sync reports and progress."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TextIO

import click
from pydantic_core import to_json

from indexer.models.progress import ProgressCallback, SyncReport
from service.rendering.ci_log import escape_ci_commands, escape_ci_commands_in_json
from service.rendering.control_characters import strip_control_characters

# The interval between progress lines if stderr is not a terminal.
PROGRESS_INTERVAL_SECONDS = 5


def print_text(
    text: str = "", *, indent: int = 0, fg: str | None = None, bold: bool = False, dim: bool = False
) -> None:
    """Print `text` to stdout, indented by `indent` spaces, with the Click styles `fg`, `bold` and `dim`.

    Lines are never wrapped, so that a command can be copied unchanged.
    """
    for line in _split_sanitized_lines(text, sys.stdout):
        click.echo(" " * indent + click.style(line, fg=fg, bold=bold, dim=dim))


def print_warning(text: str) -> None:
    """Print `text` to stderr."""
    click.echo("\n".join(_split_sanitized_lines(text, sys.stderr)), err=True)


def print_json(value: object) -> None:
    """Print `value` to stdout as indented ASCII JSON."""
    click.echo(escape_ci_commands_in_json(to_json(value, indent=2, ensure_ascii=True).decode()))


def _split_sanitized_lines(text: str, stream: TextIO) -> list[str]:
    """Return the lines of `text` without control characters.

    Unless `stream` is a terminal, it may be a CI job's log, so CI commands are escaped too.
    """
    lines = strip_control_characters(text).splitlines() or [""]
    return lines if stream.isatty() else list(map(escape_ci_commands, lines))


def _print_report(report: SyncReport) -> None:
    """Print the entry counts of `report`, its skipped files and its error, if any."""
    print_text(
        f"{report.source}: {report.added} added, {report.changed} changed, {report.removed} removed, "
        f"{report.unchanged} unchanged, {len(report.skipped)} skipped"
    )
    for skipped in report.skipped:
        reason = skipped.reason.removeprefix(f"{skipped.location}: ")
        print_text(f"skipped {skipped.location}: {reason}", indent=2, fg="yellow")
    if report.error:
        print_warning(f"Error: {report.source}: {report.error}")


def print_reports(reports: list[SyncReport]) -> None:
    """Print `reports`, then exit with code 1 if any of them has an error."""
    for report in reports:
        _print_report(report)
    if any(report.error for report in reports):
        raise SystemExit(1)


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that shows progress on stderr: as bars in a terminal, otherwise as periodic lines."""
    # Imported here to keep rich off the start-up of the commands that show no progress.
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        yield _ProgressLinePrinter().print_progress
        return

    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn())
    task_ids_by_stage: dict[str, TaskID] = {}
    with Progress(*columns, console=console, transient=True) as progress_bars:

        def update_bar(stage: str, completed_count: int, total_count: int | None) -> None:
            if stage not in task_ids_by_stage:
                task_ids_by_stage[stage] = progress_bars.add_task(stage)
            progress_bars.update(task_ids_by_stage[stage], completed=completed_count, total=total_count)

        yield update_bar


class _ProgressLinePrinter:
    """Prints a line at the start of each stage, and then at most one every PROGRESS_INTERVAL_SECONDS."""

    def __init__(self) -> None:
        self._last_print_time = monotonic()

    def print_progress(self, stage: str, completed_count: int, total_count: int | None) -> None:
        """Print that `stage` has processed `completed_count` of `total_count` items, if a line is due."""
        if completed_count and monotonic() - self._last_print_time <= PROGRESS_INTERVAL_SECONDS:
            return
        self._last_print_time = monotonic()
        if not completed_count:
            print_warning(stage)
        elif total_count:
            print_warning(f"{stage}: {completed_count} of {total_count}")
        else:
            print_warning(f"{stage}: {completed_count}")
