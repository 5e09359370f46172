"""Parses a Slack workspace export. Only the public channels listed in `channels.json` are opened."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from indexer.formats.json_objects import (
    JsonObject,
    get_int,
    get_object,
    get_objects,
    get_string,
    load_json_objects,
)
from indexer.formats.normalization import build_title
from indexer.formats.slack.markup import convert_slack_to_markdown
from indexer.models.source_events import SkippedItem
from kb.entries import Comment, Entry, Role

# An export has one file of messages for each channel and day, such as `help/2024-01-05.json`.
DAILY_FILE_PATTERN = re.compile(r"(.*/)?[^/]+/\d{4}-\d\d-\d\d\.json(?:\.gz)?", re.IGNORECASE)
CHANNELS_FILE_NAME = "channels.json"
_USER_FILE_NAMES = ("users.json", "org_users.json")
# The files at the top level of an export. Only the channel and user files are ever opened.
METADATA_FILE_NAMES = frozenset({
    CHANNELS_FILE_NAME, *_USER_FILE_NAMES, "groups.json", "dms.json", "mpims.json", "integration_logs.json",
    "canvases.json", "lists.json", "huddle_transcripts.json", "file_conversations.json",
})  # fmt: skip
_PRIVATE_CHANNEL_FLAGS = ("is_private", "is_im", "is_mpim", "is_group")
# The other subtypes are events: joins, topic changes, edits and deletions.
_CONTENT_SUBTYPES = frozenset({"", "thread_broadcast", "bot_message", "file_share", "me_message"})
_UPVOTE_REACTIONS = frozenset(
    {"+1", "thumbsup", "white_check_mark", "heavy_check_mark", "tada", "raised_hands", "100"}
)
_TIMESTAMP_PATTERN = re.compile(r"\d{9,10}\.\d{6}")


class _ExportedMessage(NamedTuple):
    file_name: str
    payload: JsonObject


def normalize_file_name(path: str) -> str:
    """Return the last component of `path`, in lower case and without `.gz`."""
    return PurePosixPath(path).name.lower().removesuffix(".gz")


def is_slack_message(json_object: JsonObject) -> bool:
    """Return whether `json_object` has the structure of a Slack message."""
    return "ts" in json_object and json_object.get("type") == "message"


def parse_slack_export(
    loaders: Mapping[str, Callable[[], str]], workspace_url: str | None, get_file_url: Callable[[str], str]
) -> Iterator[Entry | SkippedItem]:
    """Yield a thread for each message in a public channel that has replies, and a Skipped for each error.

    `loaders` maps each file name to a function that returns the file's text. A message is cited by its
    permalink under `workspace_url` or, if that is None, to `get_file_url(file_name)`.
    """
    daily_files_by_channel: dict[str, list[str]] = {}
    channels: list[JsonObject] = []
    users_by_id: dict[str, JsonObject] = {}
    for file_name in sorted(loaders):
        if DAILY_FILE_PATTERN.fullmatch(file_name):
            # macOS extracts accented directory names in decomposed form (NFD).
            channel_name = unicodedata.normalize("NFC", PurePosixPath(file_name).parent.name)
            daily_files_by_channel.setdefault(channel_name, []).append(file_name)
            continue
        base_name = normalize_file_name(file_name)
        if base_name != CHANNELS_FILE_NAME and base_name not in _USER_FILE_NAMES:
            continue
        for result in load_json_objects(file_name, loaders[file_name]):
            if isinstance(result, SkippedItem):
                yield result
                continue
            _, json_object = result
            if base_name == CHANNELS_FILE_NAME:
                channels.append(json_object)
            else:
                users_by_id[get_string(json_object, "id")] = json_object
    names_by_id = _build_names_by_id(users_by_id, channels)
    for channel in channels:
        if any(channel.get(flag) for flag in _PRIVATE_CHANNEL_FLAGS):
            continue
        channel_name = unicodedata.normalize("NFC", get_string(channel, "name"))
        daily_files = daily_files_by_channel.pop(channel_name, [])
        parser = _ChannelParser(channel, users_by_id, names_by_id, workspace_url, get_file_url)
        yield from parser.parse_threads({name: loaders[name] for name in daily_files})
    if unread_count := len(daily_files_by_channel):
        # Report only a count, because the names of private conversations are also private.
        reason = (
            f"{unread_count} conversation(s) that {CHANNELS_FILE_NAME} does not list as public "
            "were left unread"
        )
        location = min(name for name in loaders if normalize_file_name(name) in METADATA_FILE_NAMES)
        yield SkippedItem(location, reason, is_error=False)


def _build_names_by_id(users_by_id: Mapping[str, JsonObject], channels: list[JsonObject]) -> dict[str, str]:
    """Return the name of each user in `users_by_id` and of each of `channels`, keyed by id."""
    user_names = {
        user_id: _get_display_name(get_object(user, "profile")) or get_string(user, "name")
        for user_id, user in users_by_id.items()
    }
    return user_names | {get_string(channel, "id"): get_string(channel, "name") for channel in channels}


class _ChannelParser:
    """Converts the messages of one channel to threads."""

    def __init__(
        self,
        channel: JsonObject,
        users_by_id: Mapping[str, JsonObject],
        names_by_id: Mapping[str, str],
        workspace_url: str | None,
        get_file_url: Callable[[str], str],
    ) -> None:
        self._channel_name = get_string(channel, "name")
        self._channel_id = get_string(channel, "id", "name")
        self._users_by_id = users_by_id
        self._names_by_id = names_by_id
        self._workspace_url = workspace_url
        self._get_file_url = get_file_url

    def parse_threads(self, loaders: Mapping[str, Callable[[], str]]) -> Iterator[Entry | SkippedItem]:
        """Yield the errors in the channel's daily files, `loaders`, then each thread that has replies."""
        # Keyed by thread timestamp, then by message timestamp. All files are loaded first, because a reply
        # may be in the file of any later day.
        messages_by_thread: dict[str, dict[str, _ExportedMessage]] = {}
        for file_name, loader in loaders.items():
            for result in load_json_objects(file_name, loader):
                if isinstance(result, SkippedItem):
                    yield result
                    continue
                _, payload = result
                timestamp = get_string(payload, "ts")
                if (
                    _TIMESTAMP_PATTERN.fullmatch(timestamp)
                    and get_string(payload, "subtype") in _CONTENT_SUBTYPES
                ):
                    messages = messages_by_thread.setdefault(
                        get_string(payload, "thread_ts") or timestamp, {}
                    )
                    messages[timestamp] = _ExportedMessage(file_name, payload)
        for thread_timestamp, messages in messages_by_thread.items():
            parent = messages.pop(thread_timestamp, None)
            if parent is not None and messages:
                replies = [messages[timestamp] for timestamp in sorted(messages)]
                yield self._build_thread(thread_timestamp, parent, replies)

    def _build_thread(
        self, thread_timestamp: str, parent: _ExportedMessage, replies: list[_ExportedMessage]
    ) -> Entry:
        """Return the thread that has `parent` as its report and `replies` as its comments."""
        reporter_id = get_string(parent.payload, "user")
        report = self._build_comment(parent, thread_timestamp, reporter_id)
        return Entry(
            key=f"{self._channel_id}/{thread_timestamp}",
            kind="thread",
            title=build_title("", report.text) or f"Thread in #{self._channel_name}",
            url=report.url,
            text=report.text,
            author=report.author,
            date=report.date,
            tags=(self._channel_name,),
            comments=tuple(self._build_comment(reply, thread_timestamp, reporter_id) for reply in replies),
        )

    def _build_comment(self, message: _ExportedMessage, thread_timestamp: str, reporter_id: str) -> Comment:
        """Return `message` as a comment in the thread that `reporter_id` started at `thread_timestamp`."""
        payload = message.payload
        timestamp = get_string(payload, "ts")
        user_id = get_string(payload, "user")
        role: Role = "user"
        if payload.get("bot_id") or self._users_by_id.get(user_id, {}).get("is_bot"):
            role = "bot"
        elif user_id and user_id == reporter_id:
            role = "reporter"
        author = (
            self._names_by_id.get(user_id)
            or _get_display_name(get_object(payload, "user_profile"))
            or get_string(payload, "username", "user")
        )
        return Comment(
            text=convert_slack_to_markdown(_extract_message_text(payload), self._names_by_id),
            author=author or None,
            role=role,
            date=datetime.fromtimestamp(int(float(timestamp)), UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            url=self._build_message_url(message.file_name, timestamp, thread_timestamp),
            upvotes=_count_upvotes(payload),
        )

    def _build_message_url(self, file_name: str, timestamp: str, thread_timestamp: str) -> str:
        """Return the permalink of the message at `timestamp`, or a URL in `file_name` without a workspace."""
        anchor = "p" + timestamp.replace(".", "")
        if not self._workspace_url:
            return f"{self._get_file_url(file_name)}#{anchor}"
        url = f"{self._workspace_url.rstrip('/')}/archives/{self._channel_id}/{anchor}"
        if timestamp != thread_timestamp:
            url += f"?thread_ts={thread_timestamp}&cid={self._channel_id}"
        return url


def _extract_message_text(message: JsonObject) -> str:
    """Return the text of `message` and of its attachments, which is where alerts put their text."""
    texts = [get_string(message, "text")]
    for attachment in get_objects(message, "attachments"):
        # An attachment with `from_url` is only a link preview.
        if "from_url" not in attachment:
            texts.append(get_string(attachment, "text", "fallback"))
    return "\n\n".join(text for text in texts if text)


def _count_upvotes(message: JsonObject) -> int:
    """Return the number of positive reactions to `message`, in any skin tone (`+1::skin-tone-2`)."""
    return sum(
        get_int(reaction, "count")
        for reaction in get_objects(message, "reactions")
        if get_string(reaction, "name").partition("::")[0] in _UPVOTE_REACTIONS
    )


def _get_display_name(profile: JsonObject) -> str:
    return get_string(profile, "display_name", "real_name")
