"""Implement `casebook backup`, which writes the knowledge base to a backup file."""

from pathlib import Path

import click

from indexer.maintenance.backups import create_backup, has_data
from kb.errors import CasebookError
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_text


@click.command("backup")
@click.argument("backup_path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.pass_obj
def write_backup(data_directory: Path, backup_path: Path) -> None:
    """Write the whole knowledge base to a new FILE. Servers and syncs may go on meanwhile."""
    knowledge_base = open_knowledge_base(data_directory)
    # Without this check, a scheduled job with the wrong `data_directory` would keep reporting success.
    if not has_data(knowledge_base):
        raise CasebookError(f"There is no knowledge base in {data_directory}. Name its folder with --data.")
    row_counts = create_backup(knowledge_base, backup_path)
    print_text(
        f"{backup_path}: {row_counts['entries']:,} entries and {row_counts['answers']:,} answers backed up"
    )


command = write_backup
