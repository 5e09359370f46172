"""Build and post the "Ask a human" request: the redacted paste, the answer and the remedies tried."""

from collections.abc import Iterator, Sequence

from service.models.turn import Turn
from service.rendering.labels import format_headline
from service.slack.api import SlackApi
from service.slack.blocks import (
    MAX_TEXT_CHARS,
    BlockBuffer,
    Json,
    build_context,
    build_message,
    build_section,
)
from service.slack.mrkdwn import convert_markdown, format_code_block, format_line, format_link
from service.slack.rendering import format_match_link

MAX_INLINE_PASTE_CHARS = 2500
MAX_ERROR_LINE_CHARS = 250
MAX_REMEDY_CHARS = 700
MAX_FOLLOW_UP_CHARS = 300
MAX_FOLLOW_UPS = 8


def forward_help_request(api: SlackApi, channel_id: str, user_id: str, turns: Sequence[Turn]) -> None:
    """Post `turns`, which are a paste from `user_id` and its follow-ups, to `channel_id`.

    A paste longer than MAX_INLINE_PASTE_CHARS is uploaded as a file, and the message shows its error lines.
    """
    buffer = BlockBuffer()
    for block in _iter_request_blocks(user_id, turns):
        buffer.add_blocks(block)
    message = build_message("Someone needs help with an error", buffer.blocks)
    api.call_write_method("chat.postMessage", channel=channel_id, **message)
    paste = turns[0].text or ""
    if len(paste) > MAX_INLINE_PASTE_CHARS:
        api.upload_file(channel_id, "paste.txt", paste.encode(), "The paste for the request above.")


def _iter_request_blocks(user_id: str, turns: Sequence[Turn]) -> Iterator[Json]:
    yield build_section(f"*<@{user_id}> needs help with this error*")

    first_answer = turns[0].answer
    excerpt = turns[0].text or ""
    if len(excerpt) > MAX_INLINE_PASTE_CHARS:
        excerpt = "\n".join(line.text[:MAX_ERROR_LINE_CHARS] for line in first_answer.error.lines)
    excerpt_block = format_code_block(excerpt, MAX_TEXT_CHARS)
    yield build_section(excerpt_block or "Pastes are not kept here, so please ask them for it.")

    answer_summary = f"Casebook said “{format_headline(first_answer)}”"
    if first_answer.verdict != "unknown":
        answer_summary += f": {format_match_link(first_answer.matches[0])}"
    yield build_context(answer_summary)

    tried_remedies = [remedy for turn in turns for match in turn.answer.matches for remedy in match.tried]
    for remedy in dict.fromkeys(tried_remedies):
        steps_text, _ = convert_markdown("\n\n".join(step.text for step in remedy.steps), MAX_REMEDY_CHARS)
        citation_link = format_link(remedy.steps[0].citation.url)
        yield build_section(f"*Tried, and did not work*\n{steps_text}\n{citation_link}")

    follow_ups = [f"• {format_line(turn.text, MAX_FOLLOW_UP_CHARS)}" for turn in turns[1:] if turn.text]
    if follow_ups:
        yield build_section("\n".join(["*They added*", *follow_ups[-MAX_FOLLOW_UPS:]]))
