"""Open the knowledge base and the answer pipeline for a command."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click
from pydantic import SecretStr

from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from indexer.settings import Settings, read_settings
from indexer.store.database import DATABASE_FILE_NAME
from indexer.store.locking import is_postgres
from kb.errors import BusyError, CasebookError
from service.cli.terminal.output import print_warning, show_progress

if TYPE_CHECKING:
    from service.answering.pipeline import AnswerPipeline

STARTER_SOURCE = Source("neuron", "builtin:neuron", public=True)


class IndexSettings(Settings):
    """The encoder and the database of the knowledge base."""

    # A sentence-transformers model name or directory. The next `add` or `sync` switches to it.
    encoder: str | None = None
    # The PostgreSQL database that replicas share. If unset, the database is in the data directory.
    database_url: SecretStr | None = None


def open_configured_database(data_directory: Path) -> KnowledgeBase:
    """Open the database that the settings in `data_directory` specify, without checking its contents.

    It is closed when the command ends.
    """
    settings = read_settings(IndexSettings, data_directory)
    database_url = settings.database_url.get_secret_value() if settings.database_url else None
    knowledge_base = KnowledgeBase(data_directory, settings.encoder, database_url)
    click.get_current_context().call_on_close(knowledge_base.close)
    return knowledge_base


def open_knowledge_base(data_directory: Path) -> KnowledgeBase:
    """Open the knowledge base of `data_directory`, which is closed when the command ends.

    Raise CasebookError if the settings specify an empty PostgreSQL database while a SQLite one exists.
    """
    knowledge_base = open_configured_database(data_directory)
    store = knowledge_base.store
    has_unused_sqlite_file = is_postgres(store.engine) and (data_directory / DATABASE_FILE_NAME).exists()
    if has_unused_sqlite_file and not store.change_log.get_latest_sequence():
        raise CasebookError(
            f"The PostgreSQL database is empty, and {data_directory} holds a knowledge base. "
            "`casebook migrate` moves it there. To start afresh instead, choose another --data folder."
        )
    return knowledge_base


def open_pipeline(data_directory: Path, *, is_server: bool = False) -> AnswerPipeline:
    """Return the pipeline for `data_directory`, adding the starter cases if it has never had a source.

    A pending encoder upgrade is completed first, or in the background if `is_server`.
    """
    knowledge_base = open_knowledge_base(data_directory)
    if _needs_starter_cases(knowledge_base):
        print_warning(
            f"No knowledge base in {data_directory} yet: adding {STARTER_SOURCE.location}, the starter cases."
        )
        with show_progress() as progress:
            knowledge_base.add_sources([STARTER_SOURCE], progress)
    if is_server:
        knowledge_base.start_encoder_upgrade()
    elif "pending_encoder" in knowledge_base.store.change_log.get_properties():
        with suppress(BusyError), show_progress() as progress:
            knowledge_base.upgrade_encoder(progress)
    knowledge_base.indexes.start_refresher()
    # Imported here so that the refresher's thread loads the model and the indexes in the meantime.
    from service.answering.pipeline import AnswerPipeline

    return AnswerPipeline(knowledge_base)


def _needs_starter_cases(knowledge_base: KnowledgeBase) -> bool:
    """Return whether `knowledge_base` is new, or adding the starter cases to it was interrupted."""
    store = knowledge_base.store
    records = store.sources.list_sources()
    if not records:
        return not store.change_log.has_entry_changes()
    if [record.source for record in records] != [STARTER_SOURCE]:
        return False
    if records[0].synced_at is None:
        return True
    return bool(store.vectors.list_unembedded_revisions(store.change_log.get_properties()["encoder"]))
