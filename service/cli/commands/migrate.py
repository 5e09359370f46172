"""Implement `casebook migrate`, which copies a knowledge base from SQLite to PostgreSQL."""

from pathlib import Path

import click

from indexer.maintenance.backups import migrate_to_postgres
from indexer.store.locking import is_postgres
from kb.errors import CasebookError
from service.cli.bootstrap import open_configured_database
from service.cli.terminal.output import print_text, show_progress


@click.command("migrate")
@click.pass_obj
def migrate_database(data_directory: Path) -> None:
    """Move the data folder's SQLite knowledge base to the empty PostgreSQL database at CASEBOOK_DATABASE_URL.

    Stop the server first: what it records afterwards stays in SQLite.
    """
    knowledge_base = open_configured_database(data_directory)
    if not is_postgres(knowledge_base.store.engine):
        raise CasebookError("Set CASEBOOK_DATABASE_URL to the PostgreSQL database to move to.")
    with show_progress() as progress:
        row_counts = migrate_to_postgres(knowledge_base, progress)
    print_text(f"{row_counts['entries']:,} entries and {row_counts['answers']:,} answers moved to PostgreSQL")
    print_text(
        "The SQLite files are no longer used. Pastes do not expire in them, so delete them once all is well:"
    )
    print_text(f"{data_directory / 'casebook.db'}\n{data_directory / 'desk'}", indent=2)


command = migrate_database
