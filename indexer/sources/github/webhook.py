"""Verify GitHub webhook deliveries and convert them into source events.

Deliveries can be late, duplicated or out of order, so a payload only identifies the thread to fetch again.
"""

import hashlib
import hmac

from indexer.formats.json_objects import JsonObject, get_int, get_object, get_string
from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.settings import TrackerSettings
from indexer.sources.github import emit_discussion
from indexer.sources.github.client import (
    RepositoryClient,
    ThreadReference,
    parse_thread_reference,
    split_location,
)
from indexer.sources.github.discussions import fetch_discussion
from indexer.sources.github.issues import GitHubCursor, IssueReader


def verify_signature(secret: str, body: bytes, signature_header: str | None) -> bool:
    """Return whether `signature_header` (X-Hub-Signature-256) is the HMAC of the raw `body` with `secret`.

    If `secret` is empty, no signature is valid.
    """
    if not secret:
        return False
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), (signature_header or "").encode(errors="replace"))


def is_event_for_source(source: Source, payload: object) -> bool:
    """Return whether the webhook `payload` refers to the repository and the host of `source`."""
    if not source.location.startswith("github:") or not isinstance(payload, dict):
        return False
    host, name = split_location(source.location)
    repository = get_object(payload, "repository")
    if get_string(repository, "full_name").lower() != name.lower():
        return False
    # If the location specifies no host, CASEBOOK_GITHUB_API_URL can select any host.
    has_explicit_host = source.location.count("/") > 1
    url_without_scheme = get_string(repository, "html_url").lower().partition("://")[2]
    return not has_explicit_host or url_without_scheme.startswith(f"{host}/")


def read_webhook_event(
    source: Source, sync_state: SyncState, event_name: str, payload: JsonObject, settings: TrackerSettings
) -> SourceEventStream:
    """Yield the current version of the thread of `source` that `payload` refers to, or an EntryDeleted.

    Yield nothing if `event_name` is not an issue or discussion event. The cursor in `sync_state` is not
    advanced.
    """
    keys_by_reference = {parse_thread_reference(key): key for key in sync_state.entry_keys}
    issue = get_object(payload, "issue")
    discussion_number = get_int(get_object(payload, "discussion"), "number")
    if event_name in ("issues", "issue_comment") and get_int(issue, "number") and "pull_request" not in issue:
        stored_key = keys_by_reference.get(ThreadReference("issues", issue["number"]), "")
        with RepositoryClient(*split_location(source.location), settings) as repository:
            issue_reader = IssueReader(repository, source, GitHubCursor(), set(sync_state.entry_keys))
            yield from issue_reader.refresh_issue(issue["number"], stored_key)
    elif event_name in ("discussion", "discussion_comment") and discussion_number:
        stored_key = keys_by_reference.get(ThreadReference("discussions", discussion_number), "")
        with RepositoryClient(*split_location(source.location), settings) as repository:
            yield from emit_discussion(source, fetch_discussion(repository, discussion_number), stored_key)
