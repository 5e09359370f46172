"""Determine who can read a reply, and therefore which sources it may use.

The checks fail closed: if a reader's membership cannot be verified, only public sources are used.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from service.application import Application
from service.slack.api import SlackApi, SlackError
from service.slack.blocks import Json

log = logging.getLogger(__name__)

# Slack limits these API methods to between 20 and 100 calls a minute, so their results are cached.
INFO_CACHE_TTL_SECONDS = 60
MEMBER_LIST_CACHE_TTL_SECONDS = 300
MAX_INFO_CACHE_ENTRIES = 4096

# The flags of a Slack user object that mark a guest or a user from another organisation.
NON_MEMBER_FLAGS = ("is_restricted", "is_ultra_restricted", "is_stranger")

# A slash command's payload does not identify guests, and a workspace may allow guests to send commands.
NO_TOKEN_REASON = (
    "Private sources were left out: without a bot token, Casebook cannot tell guests from members. An "
    "administrator can set CASEBOOK_SLACK_BOT_TOKEN, or CASEBOOK_SLACK_NO_GUESTS=true if this workspace has "
    "no guests and no channels shared with outsiders, or add a source again with --public."
)
NON_MEMBER_REASON = "Public sources only, because guests or people from another organisation can read this."
SHARED_CHANNEL_REASON = "Public sources only, because this channel is shared with another organisation."
CHECK_FAILED_REASON = "Public sources only, because Casebook could not check who can read this."


@dataclass(frozen=True, slots=True)
class Audience:
    """Describe which sources the readers of a reply may see."""

    scope: Scope = UNRESTRICTED_SCOPE
    # The explanation shown to the readers if `scope` excludes any source.
    restriction_reason: str | None = None


class AudienceResolver:
    """Resolve the Audience of a reply from Slack's user and channel data."""

    def __init__(self, api: SlackApi, application: Application, assume_no_guests: bool) -> None:
        self._api = api
        self._application = application
        self._assume_no_guests = assume_no_guests
        self._get_cached_info = lru_cache(MAX_INFO_CACHE_ENTRIES)(self._fetch_info)
        self._get_cached_member_ids = lru_cache(1)(self._fetch_member_ids)
        self._member_list_lock = threading.Lock()

    def log_excluded_sources(self) -> None:
        """Log a warning that names the private sources, if the settings exclude them from every reply."""
        private_names = [source.name for source in self._application.list_sources() if not source.public]
        if private_names and not (self._api.has_token or self._assume_no_guests):
            log.warning("Slack will not search %s. %s", ", ".join(private_names), NO_TOKEN_REASON)

    def resolve_for_user(self, user_id: str, channel_id: str) -> Audience:
        """Return the audience of a reply in `channel_id` that only `user_id` can read."""
        return self._resolve_audience(partial(self._find_user_restriction, user_id, channel_id))

    def resolve_for_channels(self, *channel_ids: str) -> Audience:
        """Return the audience of a reply that every member of `channel_ids` can read."""
        return self._resolve_audience(partial(self._find_channel_restriction, channel_ids))

    def _resolve_audience(self, find_restriction: Callable[[], str | None]) -> Audience:
        """Return an audience limited to public sources if `find_restriction` gives a reason or fails."""
        if self._api.has_token:
            try:
                reason = find_restriction()
            except SlackError as error:
                log.warning("The membership check failed, so only public sources are searched. %s", error)
                reason = f"{CHECK_FAILED_REASON} {error}"
        else:
            reason = None if self._assume_no_guests else NO_TOKEN_REASON
        if reason is None:
            return Audience()
        is_all_public = all(source.public for source in self._application.list_sources())
        return Audience(self._application.get_public_scope(), None if is_all_public else reason)

    def _find_user_restriction(self, user_id: str, channel_id: str) -> str | None:
        """Return the reason why `user_id` may not see private sources in `channel_id`, or None."""
        if not self._is_member(self._get_user(user_id)):
            return NON_MEMBER_REASON
        time_bucket = _get_time_bucket(INFO_CACHE_TTL_SECONDS)
        try:
            channel = self._get_cached_info("conversations.info", time_bucket, channel=channel_id)["channel"]
        except SlackError:
            # The call fails for a private channel without the bot. The only reader is a verified member.
            return None
        return SHARED_CHANNEL_REASON if _is_externally_shared(channel) else None

    def _find_channel_restriction(self, channel_ids: Sequence[str]) -> str | None:
        """Return the reason why private sources may not be shown in one of `channel_ids`, or None.

        A channel and its member list are never cached, because a guest may have just joined.
        """
        for channel_id in channel_ids:
            channel = self._api.call_read_method("conversations.info", channel=channel_id)["channel"]
            if _is_externally_shared(channel):
                return SHARED_CHANNEL_REASON
            reader_ids = set(self._api.iter_items("conversations.members", "members", channel=channel_id))
            with self._member_list_lock:
                member_ids = self._get_cached_member_ids(_get_time_bucket(MEMBER_LIST_CACHE_TTL_SECONDS))
            if not all(self._is_member(self._get_user(user_id)) for user_id in reader_ids - member_ids):
                return NON_MEMBER_REASON
        return None

    def _fetch_info(self, api_method: str, _time_bucket: int, **arguments: str) -> Json:
        """Call `api_method` with `arguments`. `_time_bucket` serves only as part of the cache key."""
        return self._api.call_read_method(api_method, **arguments)

    def _fetch_member_ids(self, _time_bucket: int) -> frozenset[str]:
        """Return the IDs of the workspace's full members. `_time_bucket` serves only as the cache key."""
        users = self._api.iter_items("users.list", "members")
        return frozenset(user["id"] for user in users if self._is_member(user))

    def _get_user(self, user_id: str) -> Json:
        time_bucket = _get_time_bucket(INFO_CACHE_TTL_SECONDS)
        user: Json = self._get_cached_info("users.info", time_bucket, user=user_id)["user"]
        return user

    def _is_member(self, user: Json) -> bool:
        """Return whether `user` is a full member of the bot's workspace or Enterprise Grid organisation."""
        if any(user.get(flag) for flag in NON_MEMBER_FLAGS):
            return False
        bot_identity = self._api.identity
        enterprise_id = user.get("enterprise_user", {}).get("enterprise_id")
        return user.get("team_id") == bot_identity["team_id"] or (
            enterprise_id is not None and enterprise_id == bot_identity.get("enterprise_id")
        )


def _is_externally_shared(channel: Json) -> bool:
    return bool(channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"))


def _get_time_bucket(ttl_seconds: int) -> int:
    """Return a number that changes every `ttl_seconds`, which makes a cache key that includes it expire."""
    return int(time.monotonic() // ttl_seconds)
