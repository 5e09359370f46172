"""Implement `casebook serve`, which runs the HTTP server."""

from pathlib import Path

import click
from pydantic import Field

from indexer.settings import Settings, read_settings
from service.application import Application
from service.cli.bootstrap import open_pipeline
from service.server.app import create_app
from service.server.runner import run_server


class BindSettings(Settings):
    """The host and port that the server listens on."""

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)


@click.command("serve")
@click.option("--host", help="The address. By default CASEBOOK_HOST, else 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="By default CASEBOOK_PORT, else 8000.")
@click.pass_obj
def serve_http(data_directory: Path, host: str | None, port: int | None) -> None:
    """Serve the knowledge base over HTTP."""
    settings = read_settings(BindSettings, data_directory)
    app = create_app(Application(open_pipeline(data_directory, is_server=True)))
    run_server(app, host or settings.host, settings.port if port is None else port)


command = serve_http
