"""Build Block Kit objects, and keep a message within Slack's size limits."""

import json
from collections.abc import Sequence
from typing import Any

from service.slack.mrkdwn import count_utf16_units, escape_text

Json = dict[str, Any]

MAX_TEXT_CHARS = 3000
MAX_BLOCKS = 50
# Slack documents no limit on the total size, but has been observed to reject 11,341 characters of blocks.
MAX_MESSAGE_CHARS = 10_000
MAX_STATUS_MESSAGE_CHARS = 500
# Converts a number of reserved characters to a number of reserved blocks.
ESTIMATED_CHARS_PER_BLOCK = 300


def build_plain_text(text: str) -> Json:
    """Return a text object that shows `text` without formatting."""
    return {"type": "plain_text", "text": text}


def build_section(mrkdwn: str) -> Json:
    """Return a section block that shows `mrkdwn`."""
    return {"type": "section", "text": _build_mrkdwn_text(mrkdwn)}


def build_context(mrkdwn: str) -> Json:
    """Return a context block, which shows `mrkdwn` in a small font."""
    return {"type": "context", "elements": [_build_mrkdwn_text(mrkdwn)]}


def build_button(label: str, action_id: str, value: str, **extra_fields: object) -> Json:
    """Return a button that shows `label`, and sends `action_id` and `value` when it is clicked."""
    return {
        "type": "button",
        "text": build_plain_text(label),
        "action_id": action_id,
        "value": value,
        **extra_fields,
    }


def build_message(summary: str, blocks: Sequence[Json]) -> Json:
    """Return a message that shows `blocks`, with `summary` for notifications and screen readers."""
    return {"text": summary, "blocks": blocks, "parse": "none", "unfurl_links": False, "unfurl_media": False}


def build_status_message(text: str) -> Json:
    """Return a message that shows `text`, escaped and truncated, as a confirmation or an error."""
    escaped_text = escape_text(text[:MAX_STATUS_MESSAGE_CHARS])
    return build_message(escaped_text, [build_section(escaped_text)])


def _build_mrkdwn_text(mrkdwn: str) -> Json:
    # Without `verbatim`, Slack turns a literal @channel into a mention that notifies the channel.
    return {"type": "mrkdwn", "text": mrkdwn, "verbatim": True}


class BlockBuffer:
    """Collect the blocks of one message, leaving space for `reserved_blocks` within Slack's limits."""

    def __init__(self, reserved_blocks: Sequence[Json] = ()) -> None:
        self.blocks: list[Json] = []
        # Whether any content was omitted or shortened.
        self.is_truncated = False
        self._reserved_blocks = reserved_blocks

    def add_blocks(self, *blocks: Json, reserved_chars: int = 0) -> bool:
        """Add `blocks` and return True if they all fit with `reserved_chars` remaining, or else add none."""
        all_blocks = [*self.blocks, *blocks, *self._reserved_blocks]
        block_count = len(all_blocks) + reserved_chars // ESTIMATED_CHARS_PER_BLOCK
        char_count = count_utf16_units(json.dumps(all_blocks, ensure_ascii=False)) + reserved_chars
        if block_count > MAX_BLOCKS or char_count > MAX_MESSAGE_CHARS:
            self.is_truncated = True
            return False
        self.blocks.extend(blocks)
        return True
