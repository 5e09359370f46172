"""Implement `casebook remove`, which deletes a source from the knowledge base."""

from pathlib import Path

import click

from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_text, show_progress


@click.command("remove")
@click.argument("source_name", metavar="NAME")
@click.pass_obj
def remove_source(data_directory: Path, source_name: str) -> None:
    """Drop a source and its entries. Its own files are not touched."""
    with show_progress() as progress:
        removed_count = open_knowledge_base(data_directory).remove_source(source_name, progress)
    print_text(f"{source_name}: {removed_count} removed")


command = remove_source
