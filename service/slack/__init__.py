"""Provide the Slack interface: a slash command, message shortcuts, thread replies and answer buttons."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from indexer.settings import read_settings
from kb.errors import CasebookError
from service.slack.settings import SlackSettings

if TYPE_CHECKING:
    from fastapi import FastAPI

    from service.application import Application


def add_slack(app: FastAPI, application: Application) -> AbstractContextManager[None]:
    """Add the Slack route to `app`, if Slack is configured, and return a context manager for its lifetime.

    The route verifies Slack's request signature and needs no other credential. Socket Mode runs inside the
    context, and exiting the context waits for pending replies.
    """
    settings = read_settings(SlackSettings, application.data_directory)
    if (settings.slack_human_channel or settings.slack_help_channels) and not settings.slack_bot_token:
        raise CasebookError("To post in the Slack channels that are set, set CASEBOOK_SLACK_BOT_TOKEN too.")
    if not (settings.slack_signing_secret or settings.slack_app_token):
        if settings.slack_bot_token:
            raise CasebookError(
                "Slack has no way in. Set CASEBOOK_SLACK_APP_TOKEN for Socket Mode, or "
                "CASEBOOK_SLACK_SIGNING_SECRET for HTTP."
            )
        return nullcontext()

    # Imported here so that slack_bolt is loaded only if Slack is configured.
    from service.slack.connection import SlackConnection

    return SlackConnection(app, application, settings).manage_lifespan()
