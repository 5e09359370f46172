"""Handle clicks on the buttons of an answer."""

from collections.abc import Callable
from dataclasses import replace

from kb.errors import CasebookError
from service.models.principal import Principal
from service.models.turn import Turn
from service.slack.blocks import Json, build_context, build_status_message
from service.slack.bot import (
    ASK_A_HUMAN_ACTION_ID,
    DID_NOT_WORK_ACTION_ID,
    FIXED_ACTION_ID,
    ISSUE_REPORT_ACTION_ID,
    SHARE_ACTION_ID,
    Bot,
)
from service.slack.help_request import forward_help_request
from service.slack.messages import send_thread_reply
from service.slack.origin import Origin

NOT_OWNER_MESSAGE = (
    "Only the person who asked can do that, and only while the paste is kept. For an answer of your own, "
    "choose “Look up this error” from the message's menu."
)
DID_NOT_WORK_FOLLOW_UP = "That didn't work."


def handle_button_click(bot: Bot, origin: Origin, payload: Json) -> None:
    """Run the handler of the button in `payload`, at most once for each user and answer.

    A double click therefore neither posts twice nor skips a remedy.
    """
    action = payload["actions"][0]
    answer_id, _, match_id = action["value"].partition(" ")
    key_parts = (action["action_id"], answer_id, origin.user_id)
    if not bot.application.idempotency_keys.acquire_key(*key_parts):
        origin.send_private_reply(build_status_message("You have done that already."))
        return
    try:
        HANDLERS_BY_ACTION_ID[action["action_id"]](bot, origin, answer_id, match_id)
    except Exception:
        bot.application.idempotency_keys.release_key(*key_parts)
        raise


def _record_positive_feedback(bot: Bot, origin: Origin, answer_id: str, match_id: str) -> None:
    principal = bot.build_principal(origin, bot.resolve_user_audience(origin))
    bot.application.record_feedback(answer_id, match_id, True, principal)
    origin.send_private_reply(build_status_message("Good to hear. That is noted."))


def _send_next_remedy(bot: Bot, origin: Origin, answer_id: str, _match_id: str) -> None:
    """Continue the conversation of `answer_id` with the follow-up that its remedy did not work."""
    principal = bot.build_principal(origin, bot.resolve_user_audience(origin))
    conversation_id = _get_conversation_id(bot, principal, answer_id)
    if (
        origin.is_direct_message
        and origin.thread_ts
        and bot.get_thread_state(origin).conversation_id == conversation_id
    ):
        send_thread_reply(bot, origin, DID_NOT_WORK_FOLLOW_UP, conversation_id)
    else:
        bot.send_private_answer(origin, DID_NOT_WORK_FOLLOW_UP, conversation_id)


def _share_answer(bot: Bot, origin: Origin, answer_id: str, match_id: str) -> None:
    """Post `answer_id` to the channel, if `match_id` is still its best match in the channel's scope."""
    audience = bot.audience_resolver.resolve_for_channels(origin.channel_id)
    answer = bot.application.get_shared_recommendation(answer_id, bot.build_principal(origin, audience))
    if answer.verdict == "unknown" or answer.matches[0].id != match_id:
        reason = audience.restriction_reason or "Its match has been removed."
        raise CasebookError(f"That answer was not shared. {reason}")
    header = [build_context(f"Shared by <@{origin.user_id}>")]
    message = bot.build_answer_message(answer, replace(audience, restriction_reason=None), header)
    origin.send_public_reply(message)


def _forward_to_support_channel(bot: Bot, origin: Origin, answer_id: str, _match_id: str) -> None:
    support_channel_id = bot.settings.slack_human_channel
    if support_channel_id is None:
        raise CasebookError(
            "No channel is set for that. An administrator can set CASEBOOK_SLACK_HUMAN_CHANNEL."
        )
    principal = bot.build_principal(origin, bot.audience_resolver.resolve_for_channels(support_channel_id))
    turns = _get_paste_turns(bot, principal, answer_id)
    forward_help_request(bot.api, support_channel_id, origin.user_id, turns)
    origin.send_private_reply(build_status_message("Forwarded, without credentials and with what you tried."))


def _send_issue_report(bot: Bot, origin: Origin, answer_id: str, _match_id: str) -> None:
    principal = bot.build_principal(origin, bot.resolve_user_audience(origin))
    turns = _get_paste_turns(bot, principal, answer_id)
    report = bot.application.build_issue_report(turns[-1].answer, turns[0].text).encode()
    bot.api.upload_file(
        origin.open_direct_channel(), "issue.md", report, "Here is a report to check, complete and file."
    )
    origin.send_private_reply(build_status_message("I sent you the report in a direct message."))


def _get_conversation_id(bot: Bot, principal: Principal, answer_id: str) -> str:
    """Return the conversation ID of `answer_id`. Raise CasebookError if `principal` has no access to it."""
    if conversation_id := bot.application.get_turn(answer_id, principal).answer.conversation:
        return conversation_id
    raise CasebookError(NOT_OWNER_MESSAGE)


def _get_paste_turns(bot: Bot, principal: Principal, answer_id: str) -> list[Turn]:
    """Return the turn with the paste that `answer_id` belongs to, and then all of that paste's follow-ups."""
    conversation_id = _get_conversation_id(bot, principal, answer_id)
    turns_by_paste: list[list[Turn]] = []
    for turn in bot.application.get_conversation(conversation_id, principal):
        if turn.is_follow_up and turns_by_paste:
            turns_by_paste[-1].append(turn)
        else:
            turns_by_paste.append([turn])
    for turns in turns_by_paste:
        if any(turn.answer.id == answer_id for turn in turns):
            return turns
    return turns_by_paste[-1]


# Each handler takes the bot, the origin, the answer ID and the match ID.
HANDLERS_BY_ACTION_ID: dict[str, Callable[[Bot, Origin, str, str], None]] = {
    FIXED_ACTION_ID: _record_positive_feedback,
    DID_NOT_WORK_ACTION_ID: _send_next_remedy,
    SHARE_ACTION_ID: _share_answer,
    ASK_A_HUMAN_ACTION_ID: _forward_to_support_channel,
    ISSUE_REPORT_ACTION_ID: _send_issue_report,
}
