"""Provide the options and the lookup that `casebook ask` and `casebook run` share."""

from collections.abc import Sequence
from pathlib import Path

import click

from service.models.answer import Answer
from service.models.limits import DEFAULT_LIMIT, MAX_MATCHES

server_option = click.option(
    "--server",
    "server_url",
    metavar="URL",
    help="Ask this running Casebook, with the token in CASEBOOK_TOKEN. Also set by CASEBOOK_SERVER.",
)
source_option = click.option("--source", "sources", multiple=True, help="Look only here. Repeatable.")


def request_answer(
    text: str, data_directory: Path, server_url: str | None, sources: Sequence[str], limit: int | None = None
) -> Answer:
    """Return the answer to `text`, with up to `limit` matches from `sources`, or from all if that is empty.

    It comes from the server at `server_url` or CASEBOOK_SERVER, if set, and otherwise from `data_directory`.
    """
    # Imported here to keep pydantic off the start-up of `casebook run`, whose command usually succeeds.
    from indexer.settings import read_settings
    from service.models.settings import ClientSettings

    settings = read_settings(ClientSettings, data_directory)
    server_url = server_url or settings.server
    if not server_url:
        return _answer_locally(text, data_directory, sources, limit or DEFAULT_LIMIT)

    # Imported here so that a local lookup does not load the HTTP client.
    from service.cli.client import fetch_answer

    return fetch_answer(server_url, text, limit, sources, settings.token.get_secret_value())


def _answer_locally(text: str, data_directory: Path, sources: Sequence[str], limit: int) -> Answer:
    """Return the answer to `text` from the knowledge base in `data_directory`."""
    # Imported here so that a lookup on a server loads no database, index or model.
    from service.cli.bootstrap import open_pipeline

    # The pipeline is opened before the remaining imports, so that the model loads in the meantime.
    pipeline = open_pipeline(data_directory)
    from service.application import Application
    from service.models.filters import Filters
    from service.models.principal import LOCAL_PRINCIPAL
    from service.source_view import validate_filters

    if limit > MAX_MATCHES:
        raise click.BadParameter(f"{limit} is over {MAX_MATCHES}.", param_hint="--limit")
    application = Application(pipeline)
    filters = Filters(sources=list(sources)) if sources else None
    validate_filters(filters, application, LOCAL_PRINCIPAL)
    return application.answer_message(text, LOCAL_PRINCIPAL, limit=limit, filters=filters)
