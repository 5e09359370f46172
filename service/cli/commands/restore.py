"""Implement `casebook restore`, which replaces the knowledge base with a backup."""

from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir

import click

from indexer.maintenance.backups import (
    has_data,
    open_backup,
    quarantine_corrupt_files,
    replace_lost_encoder,
    restore_backup,
)
from indexer.settings import read_settings
from indexer.store.schema import tokens
from kb.errors import BusyError
from service.cli.bootstrap import IndexSettings, open_configured_database
from service.cli.terminal.output import print_text, print_warning, show_progress


@click.command("restore")
@click.argument("backup_path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--yes", "-y", "is_confirmed", is_flag=True, help="Do not ask before replacing a knowledge base."
)
@click.pass_obj
def restore_knowledge_base(data_directory: Path, backup_path: Path, is_confirmed: bool) -> None:
    """Replace the knowledge base with a FILE from `casebook backup`. Running servers follow."""
    scratch_directory = data_directory if data_directory.is_dir() else Path(gettempdir())
    with open_backup(backup_path, scratch_directory) as backup:
        if not read_settings(IndexSettings, data_directory).database_url:
            for path in quarantine_corrupt_files(data_directory):
                print_warning(f"A damaged database was moved to {path}. Restart any server that has it open.")
        knowledge_base = open_configured_database(data_directory)
        if not is_confirmed and has_data(knowledge_base):
            click.confirm("Everything since the backup was made will be lost. Go on?", abort=True, err=True)
        with show_progress() as progress:
            if missing_model_path := replace_lost_encoder(backup, progress):
                print_warning(
                    f"The model in {missing_model_path} is not on this machine, "
                    "so the default one takes its place."
                )
            # The current tokens are retained, so that one revoked since the backup stays revoked.
            row_counts = restore_backup(knowledge_base, backup, progress, merged_tables={tokens.name})
            with suppress(BusyError):
                knowledge_base.upgrade_encoder(progress)
    print_text(f"{row_counts['entries']:,} entries and {row_counts['answers']:,} answers restored")


command = restore_knowledge_base
