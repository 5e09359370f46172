"""Create the Bolt app. Its listeners only acknowledge a request and queue a task, without blocking I/O."""

import json
import logging
import re
from collections.abc import Callable
from functools import partial

from slack_bolt import Ack, App, BoltResponse
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient

from service.slack.blocks import Json, build_status_message
from service.slack.bot import Bot
from service.slack.buttons import HANDLERS_BY_ACTION_ID, handle_button_click
from service.slack.case_drafts import send_case_draft
from service.slack.commands import (
    MODAL_CALLBACK_ID,
    answer_message_shortcut,
    answer_modal_submission,
    answer_slash_command,
    build_help_message,
    open_paste_modal,
    parse_modal_inputs,
    parse_modal_origin,
)
from service.slack.manifest import LOOK_UP_CALLBACK_ID, SAVE_AS_CASE_CALLBACK_ID
from service.slack.messages import handle_message_event, is_new_user_message
from service.slack.origin import Origin
from service.slack.task_queue import TaskQueue

RequestHandler = Callable[[Bot, Origin, Json], None]

QUEUE_FULL_MESSAGE = "Casebook has too many questions waiting. Try again in a minute."
EMPTY_MODAL_MESSAGE = "There is nothing to look up. Paste an error, or attach a log."
UNTRUSTED_HOST_MESSAGE = (
    "Casebook replies only to Slack's own hosts. For another one, an administrator can set "
    "CASEBOOK_SLACK_API_URL."
)
MATCH_ALL_PATTERN = re.compile("")
SHORTCUT_ID_PATTERN = re.compile(f"{LOOK_UP_CALLBACK_ID}|{SAVE_AS_CASE_CALLBACK_ID}")

log = logging.getLogger(__name__)
# Below WARNING, Bolt logs entire requests, which contain pastes with unredacted credentials.
bolt_log = logging.getLogger("slack_bolt")
bolt_log.setLevel(logging.WARNING)


def create_bolt_app(bot: Bot, task_queue: TaskQueue) -> App:
    """Return a Bolt app that acknowledges each request and queues a task for `bot` on `task_queue`."""
    signing_secret = bot.settings.slack_signing_secret
    app = App(
        name="casebook",
        logger=bolt_log,
        signing_secret=signing_secret.get_secret_value() if signing_secret else "",
        # Bolt is not given the bot token, because its client follows redirects to any host.
        client=WebClient(base_url=str(bot.api.base_url), logger=bolt_log),
        authorize=_authorize_workspace,
        process_before_response=True,
    )

    # Bolt injects a listener's arguments by name, so `ack`, `body` and `event` must not be renamed.
    # Any command name is accepted, since another app in the workspace may already use `/casebook`.
    @app.command(MATCH_ALL_PATTERN)
    def receive_command(ack: Ack, body: Json) -> None:
        origin = Origin(bot.api, body["user_id"], body["channel_id"], response_url=body["response_url"])
        text = body.get("text", "").strip()
        if text.lower() == "help" or not (text or bot.api.has_token):
            ack(build_help_message(body["command"]))
        elif not bot.api.is_slack_url(body["response_url"]):
            ack(build_status_message(UNTRUSTED_HOST_MESSAGE))
        else:
            handler = answer_slash_command if text else open_paste_modal
            task = partial(_run_handler, handler, bot, origin, body)
            is_queued = task_queue.submit_task(task, is_urgent=handler is open_paste_modal)
            ack("" if is_queued else build_status_message(QUEUE_FULL_MESSAGE))

    @app.view(MODAL_CALLBACK_ID)
    def receive_modal_submission(ack: Ack, body: Json) -> None:
        origin = parse_modal_origin(bot, body)
        text, files = parse_modal_inputs(body)
        if not (text or files):
            ack(response_action="errors", errors={"text": EMPTY_MODAL_MESSAGE})
        elif task_queue.submit_task(partial(_run_handler, answer_modal_submission, bot, origin, body)):
            ack()
        else:
            ack(response_action="errors", errors={"text": QUEUE_FULL_MESSAGE})

    @app.message_shortcut(SHORTCUT_ID_PATTERN)
    def receive_shortcut(body: Json) -> BoltResponse:
        handler = answer_message_shortcut if body["callback_id"] == LOOK_UP_CALLBACK_ID else send_case_draft
        # Reply in a thread only if it exists: an ephemeral reply to a message with no replies is not visible.
        origin = _parse_interaction_origin(bot, body, body["message"].get("thread_ts"))
        return _enqueue_task(task_queue, partial(_run_handler, handler, bot, origin, body))

    @app.block_action(MATCH_ALL_PATTERN)
    def receive_button_click(body: Json) -> BoltResponse:
        # Slack also reports clicks on link buttons, which have no handler.
        if body["actions"][0]["action_id"] not in HANDLERS_BY_ACTION_ID:
            return BoltResponse(status=200, body="")
        thread_ts = body.get("container", {}).get("thread_ts") or body.get("message", {}).get("thread_ts")
        origin = _parse_interaction_origin(bot, body, thread_ts)
        return _enqueue_task(task_queue, partial(_run_handler, handle_button_click, bot, origin, body))

    @app.event(MATCH_ALL_PATTERN)
    def receive_event(body: Json, event: Json) -> BoltResponse:
        if event["type"] not in ("message", "app_mention") or not is_new_user_message(event):
            return BoltResponse(status=200, body="")
        origin = Origin(bot.api, event["user"], event["channel"], event.get("thread_ts", event["ts"]))
        return _enqueue_task(task_queue, partial(_run_message_handler, bot, origin, body))

    return app


def _authorize_workspace(enterprise_id: str | None, team_id: str | None) -> AuthorizeResult:
    """Return a result without a token for any workspace. The transport has authenticated the request."""
    return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id)


def _parse_interaction_origin(bot: Bot, payload: Json, thread_ts: str | None) -> Origin:
    return Origin(
        bot.api, payload["user"]["id"], payload["channel"]["id"], thread_ts, payload["response_url"]
    )


def _enqueue_task(task_queue: TaskQueue, task: Callable[[], None]) -> BoltResponse:
    """Add `task` to `task_queue` and return status 200, or 503 if the queue is full.

    After a 503, Slack retries an event, and shows an error to a user who clicked.
    """
    is_queued = task_queue.submit_task(task)
    return BoltResponse(status=200 if is_queued else 503, body="")


def _run_handler(handler: RequestHandler, bot: Bot, origin: Origin, payload: Json) -> None:
    """Run `handler` unless `payload` is a duplicate delivery, and report errors to the user of `origin`."""
    with origin.report_errors():
        if bot.application.idempotency_keys.acquire_key(json.dumps(payload, sort_keys=True)):
            handler(bot, origin, payload)


def _run_message_handler(bot: Bot, origin: Origin, payload: Json) -> None:
    """Handle the message event in `payload`, and log any error instead of reporting it to the user.

    Most messages are not addressed to Casebook. `handle_message_event` acquires an idempotency key and
    reports errors only for those that are.
    """
    try:
        handle_message_event(bot, origin, payload)
    except Exception:
        log.exception("Failed to handle a message in Slack channel %s.", origin.channel_id)
