"""Helpers that build a thread from a few replies and parse it."""

from kb.entries import Comment, Entry
from kb.threads import parse_thread

THREAD_URL = "https://github.com/acme/tool/issues/7"
REPORT_TEXT = "It stops at start-up:\n\n```\nRuntimeError: cannot open device node /dev/accel0\n```"
REPLY_TIMESTAMP = "2024-01-19T10:00:00Z"


def parse_sample_thread(*replies, text=REPORT_TEXT, title="Start-up fails", **entry_fields):
    """Return the parsed Entry of a thread with the report `text` and `replies`.

    A reply is `(author, text)` or `(author, text, comment_fields)`. Its role is the prefix of `author`.
    """
    comments = tuple(_build_comment(index, *reply) for index, reply in enumerate(replies))
    return parse_thread(
        Entry(THREAD_URL, "thread", title, THREAD_URL, text, "reporter-a", comments=comments, **entry_fields)
    )


def parse_problem(*replies, **fields):
    """Return the first problem of `parse_sample_thread(*replies, **fields)`."""
    return parse_sample_thread(*replies, **fields).problems[0]


def parse_resolution(*replies, **fields):
    """Return the resolution of `parse_problem(*replies, **fields)`."""
    return parse_problem(*replies, **fields).resolution


def get_texts(quotes):
    """Return the text of each Step or Quote in `quotes`."""
    return [quote.text for quote in quotes]


def _build_comment(index, author, text, comment_fields=None):
    role = author.partition("-")[0]
    return Comment(text, author, role, REPLY_TIMESTAMP, f"{THREAD_URL}#c{index}", **(comment_fields or {}))
