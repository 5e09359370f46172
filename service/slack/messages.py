"""Handle message events: mentions, direct messages, follow-ups in a thread, and pastes in help channels."""

import logging
import re
from contextlib import suppress
from dataclasses import replace

from kb.errors import CasebookError, NotFoundError
from service.slack.blocks import Json, build_context
from service.slack.bot import Bot
from service.slack.commands import build_help_message
from service.slack.manifest import SLASH_COMMAND
from service.slack.mrkdwn import format_link
from service.slack.origin import Origin
from service.slack.pastes import build_paste, extract_message_text
from service.slack.rendering import render_answer, render_follow_up

# Edits, channel joins and other notifications have other subtypes.
NEW_MESSAGE_SUBTYPES = (None, "file_share", "thread_broadcast")

log = logging.getLogger(__name__)


def is_new_user_message(event: Json) -> bool:
    """Return whether `event` is a new message that a user, rather than a bot, has posted."""
    return event.get("subtype") in NEW_MESSAGE_SUBTYPES and "user" in event and not event.get("bot_id")


def handle_message_event(bot: Bot, origin: Origin, payload: Json) -> None:
    """Answer the message in `payload` if it is addressed to the bot or is a new post in a help channel.

    Slack delivers a mention twice, as `app_mention` and as `message`, so the idempotency key uses the
    message's timestamp instead of the payload.
    """
    event = payload["event"]
    mention_pattern = rf"<@{_get_bot_user_id(bot, payload)}(?:\|[^<>]*)?>"
    text, mention_count = re.subn(mention_pattern, "", event.get("text") or "")
    is_reply = origin.thread_ts != event["ts"]
    if mention_count or origin.is_direct_message or (is_reply and _is_follow_up(bot, origin, text)):
        with origin.report_errors():
            if bot.application.idempotency_keys.acquire_key("asked", origin.channel_id, event["ts"]):
                paste = _extract_paste(bot, origin, {**event, "text": text})
                send_thread_reply(bot, origin, paste, bot.get_thread_state(origin).conversation_id)
    elif not is_reply and origin.channel_id in bot.settings.slack_help_channels:
        try:
            if bot.application.idempotency_keys.acquire_key("unasked", origin.channel_id, event["ts"]):
                _send_unsolicited_answer(bot, origin, event)
        except CasebookError as error:
            log.warning("Skipped a message in the help channel %s. %s", origin.channel_id, error)
    if is_reply:
        bot.application.slack_thread_states.stop_listening_to_others(origin.thread_key, origin.user_id)


def send_thread_reply(bot: Bot, origin: Origin, text: str, conversation_id: str | None) -> None:
    """Post the answer to `text` in the thread of `origin`, continuing `conversation_id` if it exists."""
    if text.lower() in ("", "help"):
        origin.send_public_reply(build_help_message(SLASH_COMMAND))
        return
    if origin.is_direct_message:
        audience = bot.resolve_user_audience(origin)
    else:
        audience = bot.audience_resolver.resolve_for_channels(origin.channel_id)
    principal = bot.build_principal(origin, audience)
    answer = None
    follow_up_message = None
    if conversation_id:
        # The conversation may have expired or been deleted.
        with suppress(NotFoundError):
            previous_answer = bot.application.get_conversation(conversation_id, principal)[-1].answer
            answer = bot.application.answer_message(text, principal, conversation=conversation_id)
            follow_up_message = render_follow_up(answer, previous_answer)
    if answer is None:
        answer = bot.application.answer_message(text, principal)
    if answer.conversation:
        bot.save_thread_state(origin, answer.conversation, is_listening=True)
    origin.send_public_reply(follow_up_message or bot.build_answer_message(answer, audience))


def _get_bot_user_id(bot: Bot, payload: Json) -> str:
    """Return the bot's user ID from the authorizations in `payload`, or else from the Slack API."""
    for authorization in payload.get("authorizations", ()):
        if authorization.get("is_bot"):
            return str(authorization["user_id"])
    return str(bot.api.identity["user_id"])


def _is_follow_up(bot: Bot, origin: Origin, text: str) -> bool:
    """Return whether the thread reply `text` is addressed to the bot although it does not mention the bot."""
    mentions_other_user = "<@" in text
    return not mentions_other_user and bot.get_thread_state(origin).is_listening


def _extract_paste(bot: Bot, origin: Origin, event: Json) -> str:
    """Return the text and logs of `event`, or of the thread's first message if `event` is only a mention."""
    message = event
    if not (extract_message_text(event) or event.get("files")) and origin.thread_ts != event["ts"]:
        response = bot.api.call_read_method(
            "conversations.replies", channel=origin.channel_id, ts=event["thread_ts"], limit=1
        )
        message = response["messages"][0]
    return build_paste(extract_message_text(message), message.get("files", ()), bot.api)


def _send_unsolicited_answer(bot: Bot, origin: Origin, event: Json) -> None:
    """Answer the help channel message `event` if its verdict is `known`.

    If a shadow channel is configured, the answer is posted there instead of in the message's thread.
    """
    text = _extract_paste(bot, origin, event)
    shadow_channel_id = bot.settings.slack_shadow_channel
    channel_ids = [origin.channel_id]
    if shadow_channel_id:
        channel_ids.append(shadow_channel_id)
    audience = bot.audience_resolver.resolve_for_channels(*channel_ids)
    # Preview first: `answer_message` would record every chat message as an unanswered question.
    answer = bot.application.preview_answer(text, audience.scope)
    if answer.verdict != "known":
        return
    if shadow_channel_id:
        message_link = format_link(origin.build_permalink(event["ts"]))
        header = [build_context(f"Shadow mode: this would be the reply to {message_link}")]
        # The help channel may be private, so no text from the paste is copied to the shadow channel.
        answer = replace(answer, error=replace(answer.error, lines=()), other_failures=())
        message = render_answer(answer, header, is_unsolicited=True)
        bot.api.call_write_method("chat.postMessage", channel=shadow_channel_id, **message)
        return
    answer = bot.application.answer_message(text, bot.build_principal(origin, audience))
    if answer.verdict == "known" and answer.conversation:
        bot.save_thread_state(origin, answer.conversation, is_listening=False)
        origin.send_public_reply(bot.build_answer_message(answer, audience, is_unsolicited=True))
