"""Handle the slash command, its paste modal, and the "Look up this error" message shortcut."""

import json

from service.slack.blocks import Json, build_message, build_plain_text, build_section
from service.slack.bot import Bot
from service.slack.mrkdwn import escape_text
from service.slack.origin import Origin
from service.slack.pastes import build_paste, decode_message_text, extract_message_text

MODAL_CALLBACK_ID = "paste"
MAX_MODAL_INPUT_CHARS = 3000
HELP_TEMPLATE = """*Paste an error, get the cited fix.*
• `{command} <error or log>` answers so that only you see it.
• `{command}` alone opens a box for a longer paste or a log file.
• Commands do not work in threads. There, mention me, or choose *Look up this error* from a message's menu.
• Or send me a direct message, and follow up in its thread: “that didn't work”.
• *Save as case*, in a message's menu, drafts a case from a solved thread.
Credentials are removed from what you paste. Steps are quoted from their source: read before you run."""


def build_help_message(command_name: str) -> Json:
    """Return the usage instructions for the slash command `command_name`."""
    help_text = escape_text(HELP_TEMPLATE.format(command=command_name))
    return build_message("How to use Casebook", [build_section(help_text)])


def answer_slash_command(bot: Bot, origin: Origin, payload: Json) -> None:
    """Send a private answer to the text of the slash command in `payload`."""
    bot.send_private_answer(origin, decode_message_text(payload["text"]))


def answer_message_shortcut(bot: Bot, origin: Origin, payload: Json) -> None:
    """Send a private answer to the text and attached logs of the message in the shortcut `payload`."""
    message = payload["message"]
    bot.send_private_answer(
        origin, build_paste(extract_message_text(message), message.get("files", ()), bot.api)
    )


def open_paste_modal(bot: Bot, origin: Origin, payload: Json) -> None:
    """Open the modal for entering a paste or a log file, using the trigger ID in `payload`."""
    text_input = {
        "type": "plain_text_input",
        "multiline": True,
        "max_length": MAX_MODAL_INPUT_CHARS,
        "focus_on_load": True,
    }
    view = {
        "type": "modal",
        "callback_id": MODAL_CALLBACK_ID,
        "title": build_plain_text("Look up an error"),
        "submit": build_plain_text("Look up"),
        "private_metadata": json.dumps({"channel": origin.channel_id, "response_url": origin.response_url}),
        "blocks": [
            _build_input_block("text", "Error or log", text_input),
            _build_input_block("log", "Or a log file", {"type": "file_input", "max_files": 1}),
        ],
    }
    bot.api.call_write_method("views.open", trigger_id=payload["trigger_id"], view=view)


def parse_modal_origin(bot: Bot, payload: Json) -> Origin:
    """Return the origin that `open_paste_modal` stored in the modal that `payload` submits."""
    metadata = json.loads(payload["view"]["private_metadata"])
    return Origin(bot.api, payload["user"]["id"], metadata["channel"], response_url=metadata["response_url"])


def parse_modal_inputs(payload: Json) -> tuple[str, list[Json]]:
    """Return the text and the files of the modal submission `payload`. Slack does not escape this text."""
    values = payload["view"]["state"]["values"]
    text = (values["text"]["text"].get("value") or "").strip()
    files = values["log"]["log"].get("files") or []
    return text, files


def answer_modal_submission(bot: Bot, origin: Origin, payload: Json) -> None:
    """Send a private answer to the text and log file of the modal submission `payload`."""
    text, files = parse_modal_inputs(payload)
    bot.send_private_answer(origin, build_paste(text, files, bot.api))


def _build_input_block(input_id: str, label: str, element: Json) -> Json:
    return {
        "type": "input",
        "block_id": input_id,
        "label": build_plain_text(label),
        "optional": True,
        "element": {**element, "action_id": input_id},
    }
