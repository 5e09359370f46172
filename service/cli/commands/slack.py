"""Implement `casebook slack`, which prints the Slack app manifest."""

import click

from service.cli.terminal.output import print_json
from service.slack.manifest import build_manifest


@click.group("slack")
def configure_slack() -> None:
    """Connect Casebook to Slack."""


@configure_slack.command("manifest")
@click.option("--url", "public_url", help="The https address at which Slack can reach `casebook serve`.")
def print_manifest(public_url: str | None) -> None:
    """Print the app manifest to paste into Slack. Without --url it is for Socket Mode."""
    if public_url is not None and not public_url.startswith("https://"):
        raise click.BadParameter("Slack posts only to https:// addresses.", param_hint="--url")
    print_json(build_manifest(public_url))


command = configure_slack
