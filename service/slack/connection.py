"""Receive requests from Slack over its two transports: signed HTTP requests and Socket Mode."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from fastapi import FastAPI, HTTPException, Request, Response
from slack_bolt import App, BoltRequest
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.starlette.handler import to_starlette_response
from slack_sdk.errors import SlackClientError
from slack_sdk.signature import SignatureVerifier

from service.application import Application
from service.slack.bot import Bot
from service.slack.listeners import create_bolt_app
from service.slack.manifest import EVENTS_PATH
from service.slack.settings import SlackSettings
from service.slack.task_queue import TaskQueue

# A Slack message has at most 40,000 characters, and a request contains several escaped copies of them.
MAX_REQUEST_BYTES = 4 << 20
CONNECT_RETRY_DELAY_SECONDS = 30

log = logging.getLogger(__name__)


class SlackConnection:
    """Connect the Bolt app to the transports that `settings` enable, adding the HTTP route to `app`."""

    def __init__(self, app: FastAPI, application: Application, settings: SlackSettings) -> None:
        self._bot = Bot(application, settings)
        self._task_queue = TaskQueue()
        self._bolt_app = create_bolt_app(self._bot, self._task_queue)
        if signing_secret := settings.slack_signing_secret:
            self._verifier = SignatureVerifier(signing_secret.get_secret_value())
            app.add_api_route(EVENTS_PATH, self._handle_request, methods=["POST"], include_in_schema=False)

    @contextmanager
    def manage_lifespan(self) -> Iterator[None]:
        """Run Socket Mode, if it is configured, inside the context. On exit, wait for pending tasks."""
        self._bot.audience_resolver.log_excluded_sources()
        with ExitStack() as stack:
            stack.callback(self._bot.api.close)
            stack.callback(self._task_queue.close)
            if app_token := self._bot.settings.slack_app_token:
                stack.enter_context(_run_socket_mode(self._bolt_app, app_token.get_secret_value()))
            yield

    async def _handle_request(self, request: Request) -> Response:
        """Check the size and signature of `request`, then dispatch it to the Bolt app."""
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise HTTPException(413, f"A request from Slack is under {MAX_REQUEST_BYTES >> 20} MiB.")
        # Bolt also verifies the signature, but only after it has parsed the body.
        if not self._verifier.is_valid_request(bytes(body), request.headers):
            raise HTTPException(401, "Slack's signature is missing, wrong or over five minutes old.")
        try:
            bolt_request = BoltRequest(body=body.decode(), headers=dict(request.headers))
        except ValueError as error:
            raise HTTPException(400, "The request is not in any of Slack's formats.") from error
        return to_starlette_response(self._bolt_app.dispatch(bolt_request))


@contextmanager
def _run_socket_mode(bolt_app: App, app_token: str) -> Iterator[None]:
    """Connect `bolt_app` on a background thread, so that the other interfaces start without waiting."""
    handler = SocketModeHandler(bolt_app, app_token)
    stop_event = threading.Event()
    threading.Thread(
        target=_connect_with_retries, args=(handler, stop_event), name="slack-connect", daemon=True
    ).start()
    try:
        yield
    finally:
        stop_event.set()
        handler.client.close()


def _connect_with_retries(handler: SocketModeHandler, stop_event: threading.Event) -> None:
    """Retry until `handler` connects or `stop_event` is set. The client handles later reconnections."""
    while not stop_event.is_set():
        try:
            handler.client.connect()
        except (SlackClientError, OSError) as error:
            log.error("Socket Mode did not connect; check CASEBOOK_SLACK_APP_TOKEN. %s", error)
            stop_event.wait(CONNECT_RETRY_DELAY_SECONDS)
        else:
            return
