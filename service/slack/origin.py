"""Identify the user, channel and thread of a Slack request, and send replies to them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kb.errors import CasebookError
from kb.text.redaction import redact_secrets
from service.slack.api import SlackApi, SlackError
from service.slack.blocks import Json, build_status_message

INTERNAL_ERROR_MESSAGE = "Casebook failed on this. Try again; the server's log has the cause."

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Origin:
    """Identify the sender and location of a request, and send replies there through `api`."""

    api: SlackApi
    user_id: str
    channel_id: str
    thread_ts: str | None = None
    # Set for commands, shortcuts and buttons. It needs no token, and works in channels without the bot.
    response_url: str | None = None

    @property
    def is_direct_message(self) -> bool:
        """Return whether `channel_id` is a direct message channel."""
        return self.channel_id.startswith("D")

    @property
    def thread_key(self) -> str:
        """Return the key under which the state of the thread is stored."""
        return f"{self.channel_id}/{self.thread_ts}"

    def send_private_reply(self, message: Json) -> None:
        """Send `message` as an ephemeral reply, which only the user can read.

        If that fails, for example because `response_url` has expired, send it as a direct message.
        """
        try:
            if self.response_url:
                self._post_response(self.response_url, message, "ephemeral")
            else:
                self.api.call_write_method(
                    "chat.postEphemeral",
                    channel=self.channel_id,
                    user=self.user_id,
                    **self._add_thread_ts(message),
                )
        except SlackError as error:
            if not self.api.has_token:
                raise
            log.warning("The ephemeral reply failed, so it is sent as a direct message. %s", error)
            self.api.call_write_method("chat.postMessage", channel=self.open_direct_channel(), **message)

    def send_public_reply(self, message: Json) -> None:
        """Send `message` as a reply that every member of the channel can read."""
        if self.response_url:
            self._post_response(self.response_url, message, "in_channel")
        else:
            self.api.call_write_method(
                "chat.postMessage", channel=self.channel_id, **self._add_thread_ts(message)
            )

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Catch any exception inside the context, and report it to the user in a private reply.

        A CasebookError is shown with its secrets redacted. Others are logged, and get a generic message.
        """
        try:
            yield
        except Exception as error:
            if isinstance(error, CasebookError):
                error_text = redact_secrets(str(error))
            else:
                log.exception("A request from Slack failed.")
                error_text = INTERNAL_ERROR_MESSAGE
            try:
                self.send_private_reply(build_status_message(error_text))
            except SlackError as send_error:
                log.error('Failed to send "%s" to Slack user %s. %s', error_text, self.user_id, send_error)

    def open_direct_channel(self) -> str:
        """Open the direct message channel with the user, and return its ID."""
        response = self.api.call_write_method("conversations.open", users=self.user_id)
        channel_id: str = response["channel"]["id"]
        return channel_id

    def build_permalink(self, message_ts: str) -> str:
        """Return the URL of the message in this channel whose timestamp is `message_ts`."""
        workspace_url = self.api.identity["url"].rstrip("/")
        return f"{workspace_url}/archives/{self.channel_id}/p{message_ts.replace('.', '')}"

    def _post_response(self, response_url: str, message: Json, response_type: str) -> None:
        body = {**self._add_thread_ts(message), "response_type": response_type, "replace_original": False}
        self.api.post_response(response_url, body)

    def _add_thread_ts(self, message: Json) -> Json:
        return {**message, "thread_ts": self.thread_ts} if self.thread_ts else message
