"""Handle the "Save as case" shortcut, which drafts a case from a solved thread."""

import json
from dataclasses import replace
from functools import partial

from indexer.formats.markup import format_code_block, join_blocks
from indexer.formats.slack.export import CHANNELS_FILE_NAME, parse_slack_export
from indexer.ingestion.preparation import redact_nested_strings
from kb.case_format.drafts import draft_case
from kb.entries import Entry
from kb.errors import CasebookError
from kb.paste import parse_paste
from kb.text.cautions import add_cautions
from kb.threads import parse_thread
from service.slack.blocks import Json, build_status_message
from service.slack.bot import Bot
from service.slack.origin import Origin
from service.slack.pastes import download_logs

DRAFT_UPLOAD_COMMENT = (
    "Here is a draft case from that thread. Check it, put it in a folder that Casebook indexes, and run "
    "`casebook sync`. Nothing has been added yet."
)


def send_case_draft(bot: Bot, origin: Origin, payload: Json) -> None:
    """Draft a case from the thread of the message in `payload`, and send it to the user of `origin`.

    The draft is not indexed, so text from a private channel enters the knowledge base only after a review.
    """
    thread_ts = origin.thread_ts or payload["message"]["ts"]
    messages = list(
        bot.api.iter_items("conversations.replies", "messages", channel=origin.channel_id, ts=thread_ts)
    )
    entry = redact_nested_strings(_build_thread_entry(origin, messages))
    entry = add_cautions(parse_thread(entry, frozenset()))
    if not entry.problems or not entry.problems[0].resolution.steps:
        raise CasebookError("I found no fix in this thread. Reply there with what fixed it, then try again.")
    bot.api.upload_file(
        origin.open_direct_channel(),
        f"slack-{thread_ts}.md",
        draft_case(entry).encode(),
        DRAFT_UPLOAD_COMMENT,
    )
    origin.send_private_reply(build_status_message("I sent you the draft in a direct message."))


def _build_thread_entry(origin: Origin, messages: list[Json]) -> Entry:
    """Return the entry for the thread `messages`, including the logs attached to its first message.

    The messages are parsed as an export with one thread, so the result equals that of an indexed export.
    """
    api = origin.api
    user_ids = {message["user"] for message in messages if message.get("user")}
    users = [api.call_read_method("users.info", user=user_id)["user"] for user_id in user_ids]
    export_files = {
        CHANNELS_FILE_NAME: [{"id": origin.channel_id, "name": "slack"}],
        "users.json": users,
        "slack/1970-01-01.json": messages,
    }
    loaders = {file_name: partial(json.dumps, content) for file_name, content in export_files.items()}
    results = parse_slack_export(loaders, api.identity["url"], str)
    entry = next((result for result in results if isinstance(result, Entry)), None)
    if entry is None:
        raise CasebookError("This message has no replies yet. A case needs a thread in which it was solved.")
    log_text = "\n".join(download_logs(messages[0].get("files", ()), api)).strip()
    if log_text:
        entry = replace(entry, text=join_blocks([entry.text, format_code_block(parse_paste(log_text).text)]))
    return entry
