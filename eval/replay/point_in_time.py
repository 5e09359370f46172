"""Reconstruct a thread at an earlier point in time, so that a replay cannot use later information."""

from dataclasses import replace
from datetime import UTC, datetime
from math import inf

from kb.entries import Comment, Entry
from kb.text.links import find_referenced_urls

# Sentinels that sort before and after every real timestamp.
MIN_TIMESTAMP = -inf
MAX_TIMESTAMP = inf
_SECONDS_PER_DAY = 24 * 60 * 60
_MAX_DATE_ONLY_CHARS = len("2024-01-19")


def parse_earliest_timestamp(iso_date: str | None) -> float | None:
    """Return the earliest Unix timestamp that `iso_date` can denote, or None if it is not ISO 8601.

    A value without a time zone is interpreted as UTC.
    """
    try:
        parsed = datetime.fromisoformat(iso_date or "")
    except ValueError:
        return None
    if not parsed.tzinfo:
        parsed = parsed.replace(tzinfo=UTC)
    return parsed.timestamp()


def parse_latest_timestamp(iso_date: str | None, default: float) -> float:
    """Return the latest Unix timestamp that `iso_date` can denote, or `default` if it is not ISO 8601.

    A date without a time gives the last second of that day, so a replay hides the item for the whole day.
    """
    timestamp = parse_earliest_timestamp(iso_date)
    if iso_date is None or timestamp is None:
        return default
    if len(iso_date) <= _MAX_DATE_ONLY_CHARS:
        return timestamp + (_SECONDS_PER_DAY - 1)
    return timestamp


def get_creation_timestamp(thread: Entry) -> float:
    """Return the latest time at which `thread` can have been created, or MAX_TIMESTAMP if it has no date."""
    return parse_latest_timestamp(thread.date, MAX_TIMESTAMP)


def list_change_timestamps(thread: Entry) -> list[float]:
    """Return the sorted timestamps at which `thread` was created, commented on or closed."""
    created_at = get_creation_timestamp(thread)
    closed_at = _get_close_timestamp(thread)
    timestamps = {created_at, closed_at}
    timestamps.update(_get_comment_timestamp(comment, closed_at) for comment in thread.comments)
    return sorted(timestamp for timestamp in timestamps if created_at <= timestamp < MAX_TIMESTAMP)


def reconstruct_thread(thread: Entry, timestamp: float) -> Entry:
    """Return `thread` as it was immediately before `timestamp`.

    If it changed later, the result has no `problems`, and the caller must extract them again.
    """
    closed_at = _get_close_timestamp(thread)
    earlier_comments: list[Comment] = []
    later_comments: list[Comment] = []
    for comment in thread.comments:
        if _get_comment_timestamp(comment, closed_at) < timestamp:
            earlier_comments.append(comment)
        else:
            later_comments.append(comment)

    if closed_at >= timestamp:
        return _build_open_thread(thread, earlier_comments)
    if not later_comments:
        return thread
    later_urls = {url for comment in later_comments for url in find_referenced_urls(comment.text, thread.url)}
    return replace(
        thread,
        comments=tuple(earlier_comments),
        problems=(),
        links=tuple(url for url in thread.links if url not in later_urls),
        duplicate_of=None if thread.duplicate_of in later_urls else thread.duplicate_of,
    )


def _build_open_thread(thread: Entry, comments: list[Comment]) -> Entry:
    """Return `thread` as it was before it was closed, with only `comments`.

    Trackers do not record when a label, a link field or an accepted answer was set, so these are assumed to
    have been set at closing.
    """
    return replace(
        thread,
        comments=tuple(replace(comment, accepted=False) for comment in comments),
        problems=(),
        links=(),
        duplicate_of=None,
        state="open" if thread.state else thread.state,
        state_reason=None,
        closed=None,
        tags=(),
    )


def _get_close_timestamp(thread: Entry) -> float:
    """Return when `thread` was closed, by default at its last post, or MAX_TIMESTAMP if it is not closed."""
    if thread.state != "closed":
        return MAX_TIMESTAMP
    post_dates = [thread.date, *(comment.date for comment in thread.comments)]
    last_post_at = max(parse_latest_timestamp(date, MIN_TIMESTAMP) for date in post_dates)
    return parse_latest_timestamp(thread.closed, last_post_at)


def _get_comment_timestamp(comment: Comment, closed_at: float) -> float:
    """Return when `comment` was posted, or `closed_at` if it has no date."""
    return parse_latest_timestamp(comment.date, closed_at)
