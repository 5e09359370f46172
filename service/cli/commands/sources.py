"""Implement `casebook sources`, which lists the sources and their sync status."""

from pathlib import Path

import click

from indexer.models.scope import UNRESTRICTED_SCOPE
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_json, print_text


@click.command("sources")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def list_sources(data_directory: Path, as_json: bool) -> None:
    """List the sources with their size, last sync and errors."""
    summaries = open_knowledge_base(data_directory).store.sources.summarize_sources(UNRESTRICTED_SCOPE)
    if as_json:
        print_json(summaries)
        return
    for source in summaries:
        entry_counts = ", ".join(_format_entry_count(kind, count) for kind, count in source.kinds.items())
        sync_status = f"synced {source.synced}" if source.synced else "never fully synced"
        print_text(f"{source.name} (public)" if source.public else source.name, bold=True)
        print_text(source.location, indent=2, dim=True)
        print_text(f"{entry_counts or 'empty'}; {sync_status}", indent=2)
        for error in source.errors:
            print_text(error, indent=2, fg="yellow")
    if not summaries:
        print_text("There are no sources yet. `casebook add` adds one.")


def _format_entry_count(kind: str, count: int) -> str:
    return f"{count} {kind}" if count == 1 else f"{count} {kind}s"


command = list_sources
