"""Implement `casebook mcp`, which runs the MCP server over stdio."""

from pathlib import Path

import click


@click.command("mcp")
@click.pass_obj
def serve_mcp(data_directory: Path) -> None:
    """Serve a coding agent over MCP, on standard input and output."""
    # Imported here to keep the MCP SDK off the start-up of `casebook --help`, which imports every command.
    from service.application import Application
    from service.cli.bootstrap import open_pipeline
    from service.mcp.tools import create_mcp_server
    from service.models.principal import LOCAL_PRINCIPAL

    application = Application(open_pipeline(data_directory, is_server=True))
    create_mcp_server(application, lambda _: LOCAL_PRINCIPAL).run()


command = serve_mcp
