"""Implement `casebook sync`, which updates the knowledge base from its sources."""

from pathlib import Path

import click

from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_reports, print_text, show_progress


@click.command("sync")
@click.argument("source_names", metavar="[NAME]...", nargs=-1)
@click.pass_obj
def sync_sources(data_directory: Path, source_names: tuple[str, ...]) -> None:
    """Follow additions, edits and deletions in the named sources, or in all."""
    with show_progress() as progress:
        reports = open_knowledge_base(data_directory).sync_sources(source_names, progress)
    print_reports(reports)
    if not reports:
        print_text("There are no sources yet. `casebook add` adds one.")


command = sync_sources
