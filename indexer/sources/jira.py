"""Read the issues that match a JQL query from a Jira Cloud or Data Center site."""

import base64
import json
import re
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched

from indexer.formats.jira.issues import build_browse_url, is_restricted, parse_jira_issue
from indexer.formats.json_objects import JsonObject, get_int, get_object, get_objects, get_string
from indexer.models.source_events import EntryDeleted, SkippedItem, Source, SourceEventStream, SyncState
from indexer.settings import TrackerSettings
from indexer.sources.checkpoints import insert_checkpoints
from indexer.sources.tracker_client import ApiError, TrackerClient, parse_response_object
from kb.errors import CasebookError

_ISSUE_FIELDS = (
    "summary,description,reporter,creator,assignee,created,updated,status,resolution,resolutiondate,"
    "labels,components,fixVersions,issuelinks,security,comment,project"
)
_TOKEN_HINT = (
    "set CASEBOOK_JIRA_TOKEN to a valid token and, for Jira Cloud, CASEBOOK_JIRA_USER to its email address"
)
_HINTS_BY_STATUS = {400: "check the JQL", 401: _TOKEN_HINT, 403: _TOKEN_HINT, 404: "check the site's address"}
# Jira Cloud rejects a query that has no condition.
_MATCH_ALL_JQL = 'created > "1971-01-01"'
_QUOTED_STRING_OR_ORDER_BY_PATTERN = re.compile(
    r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|(\border\s+by\b)""", re.IGNORECASE
)
_LISTING_PAGE_SIZE = 1000
_ISSUE_BATCH_SIZE = 50
_COMMENT_PAGE_SIZE = 100
# Some changes, such as to a comment's visibility, may leave an issue's `updated` field unchanged.
_FULL_REFRESH_INTERVAL_SECONDS = 86_400


@dataclass(slots=True)
class _JiraCursor:
    """Record the sync state of a Jira site. The field names are the keys of the stored JSON."""

    # Whether the last sync used a token.
    signed_in: bool = False
    # The time of the next full refresh, in seconds since the epoch.
    next_reread: float = 0
    # The checksum of each stored issue's `updated` field, by issue key.
    stamps: dict[str, int] = field(default_factory=dict)


def read_jira(source: Source, sync_state: SyncState, settings: TrackerSettings) -> SourceEventStream:
    """Yield the changes to `source` since `sync_state`, using the credentials in `settings`."""
    cursor = _JiraCursor(**json.loads(sync_state.cursor or "{}"))
    with _JiraClient(source.location.partition(":")[2], settings) as client:
        # Jira returns an empty list to an anonymous client, which would delete every stored issue.
        if cursor.signed_in and not client.is_authenticated:
            raise CasebookError(f"{client.base_url}: this source was read with a token; {_TOKEN_HINT}")
        client.initialize_session()
        cursor.signed_in = client.is_authenticated
        if time.time() >= cursor.next_reread:
            cursor.stamps = {}
            cursor.next_reread = time.time() + _FULL_REFRESH_INTERVAL_SECONDS
        events = _read_issues(client, _extract_jql_condition(source.jql or ""), cursor, sync_state.entry_keys)
        yield from insert_checkpoints(events, cursor)


def _read_issues(
    client: _JiraClient, condition: str, cursor: _JiraCursor, stored_keys: frozenset[str]
) -> SourceEventStream:
    """Yield the events that update `stored_keys` to the issues that match the JQL `condition`.

    Listing the update times is inexpensive. Only issues whose checksum differs from `cursor` are fetched.
    """
    missing_keys = set(stored_keys)
    changed_ids = []
    restricted_count = 0
    for issue in client.search_issues(condition, "updated,security", _LISTING_PAGE_SIZE):
        url = client.build_issue_url(issue)
        missing_keys.discard(url)
        if is_restricted(issue):
            restricted_count += 1
            if url in stored_keys:
                yield EntryDeleted(url)
        elif url not in stored_keys or cursor.stamps.get(get_string(issue, "key")) != _compute_checksum(
            issue
        ):
            changed_ids.append(get_string(issue, "id"))
    # Read before the following searches overwrite it.
    is_listing_complete = client.is_last_search_complete
    yield from _fetch_changed_issues(client, changed_ids, cursor)
    if restricted_count:
        yield SkippedItem(
            client.base_url, f"{restricted_count} issue(s) have a security level", is_error=False
        )
    if is_listing_complete:
        yield from map(EntryDeleted, sorted(missing_keys))
    elif missing_keys:
        yield SkippedItem(
            client.base_url, "the results changed during the listing; the next sync follows deletions"
        )


def _fetch_changed_issues(
    client: _JiraClient, issue_ids: list[str], cursor: _JiraCursor
) -> SourceEventStream:
    """Yield the events for the issues with `issue_ids`, and record their checksums in `cursor`."""
    valid_ids = [issue_id for issue_id in dict.fromkeys(issue_ids) if issue_id.isdecimal()]
    for batch in batched(valid_ids, _ISSUE_BATCH_SIZE):
        condition = f"id in ({','.join(batch)})"
        for issue in client.search_issues(condition, _ISSUE_FIELDS, _ISSUE_BATCH_SIZE, allow_missing=True):
            complete_issue = None if is_restricted(issue) else client.fetch_remaining_comments(issue)
            if complete_issue is None:
                yield EntryDeleted(client.build_issue_url(issue))
                continue
            try:
                yield parse_jira_issue(complete_issue, client.base_url)
            except CasebookError as error:
                yield SkippedItem(client.build_issue_url(issue), str(error))
            else:
                cursor.stamps[get_string(issue, "key")] = _compute_checksum(issue)


class _JiraClient(TrackerClient):
    """Send requests to the Jira site at `base_url`, with the credentials in `settings`."""

    def __init__(self, base_url: str, settings: TrackerSettings) -> None:
        super().__init__(
            base_url, _build_authorization(settings), {"Accept": "application/json"}, _HINTS_BY_STATUS
        )
        self._is_cloud = False
        # Whether the last search is guaranteed to have returned every matching issue.
        self.is_last_search_complete = True

    def initialize_session(self) -> None:
        """Detect whether the site is Cloud or Data Center, and verify that it accepts the token."""
        self._is_cloud = get_string(self._fetch_object("/serverInfo"), "deploymentType") == "Cloud"
        if self.is_authenticated:
            self._fetch_object("/myself")

    def build_issue_url(self, issue: JsonObject) -> str:
        """Return the URL of the web page of `issue`."""
        return build_browse_url(self.base_url, get_string(issue, "key"))

    def search_issues(
        self, condition: str, fields: str, page_size: int, allow_missing: bool = False
    ) -> Iterator[JsonObject]:
        """Yield the `fields` of each issue that matches `condition`, requesting `page_size` at a time.

        If `allow_missing` is true, `condition` may refer to an issue that has been deleted.
        """
        query: dict[str, str | int] = {
            "jql": f"{condition} ORDER BY created ASC, key ASC",
            "fields": fields,
            "maxResults": page_size,
        }
        if allow_missing and not self._is_cloud:
            query["validateQuery"] = "false"
        seen_keys: set[str] = set()
        reported_totals: set[int] = set()
        offset = 0
        while True:
            page = self._fetch_object("/search/jql" if self._is_cloud else "/search", **query)
            if not isinstance(page.get("issues"), list):
                raise CasebookError(f"{self.base_url}: the answer is not a list of issues; check the address")
            issues = get_objects(page, "issues")
            previous_key_count = len(seen_keys)
            seen_keys.update(get_string(issue, "key") for issue in issues)
            has_new_issues = len(seen_keys) > previous_key_count
            yield from issues
            if self._is_cloud:
                next_token = get_string(page, "nextPageToken")
                if not next_token or page.get("isLast"):
                    return
                if next_token == query.get("nextPageToken") or (issues and not has_new_issues):
                    raise CasebookError(f"{self.base_url}: the pages lead in a circle; sync again later")
                query["nextPageToken"] = next_token
            else:
                # Data Center paginates by offset, so a concurrent deletion makes it skip an issue.
                reported_totals.add(get_int(page, "total"))
                offset += len(issues)
                query["startAt"] = offset
                if not has_new_issues or offset >= get_int(page, "total"):
                    self.is_last_search_complete = reported_totals == {len(seen_keys)}
                    return

    def fetch_remaining_comments(self, issue: JsonObject) -> JsonObject | None:
        """Return `issue` with all its comments, or None if it was deleted after the search."""
        fields = get_object(issue, "fields")
        comments = get_objects(get_object(fields, "comment"), "comments")
        total_count = get_int(get_object(fields, "comment"), "total")
        # Data Center marks a service desk's internal notes only in comment properties, which a search omits.
        is_service_desk = get_string(get_object(fields, "project"), "projectTypeKey") == "service_desk"
        needs_properties = bool(comments) and is_service_desk and not self._is_cloud
        if len(comments) >= total_count and not needs_properties:
            return issue
        comments = []
        while True:
            try:
                page = self._fetch_object(
                    f"/issue/{get_string(issue, 'id')}/comment",
                    startAt=len(comments),
                    maxResults=_COMMENT_PAGE_SIZE,
                    expand="properties",
                )
            except ApiError as error:
                if error.status == 404:
                    return None
                raise
            page_comments = get_objects(page, "comments")
            comments += page_comments
            if not page_comments or len(comments) >= get_int(page, "total"):
                return {**issue, "fields": {**fields, "comment": {"comments": comments}}}

    def _fetch_object(self, path: str, **query: str | int) -> JsonObject:
        """Return the JSON object at the REST API `path`, requested with the `query` parameters."""
        api_version = 3 if self._is_cloud else 2
        response = self.fetch_path(f"/rest/api/{api_version}{path}", **query)
        # A rejected token can still get status 200, with the content that an anonymous client may see.
        if re.search("FAILED|DENIED", response.headers.get("x-seraph-loginreason", "")):
            raise CasebookError(f"{self.base_url}: the token was refused; {_TOKEN_HINT}")
        return parse_response_object(response)


def _build_authorization(settings: TrackerSettings) -> str:
    """Return the Authorization header value for the credentials in `settings`, or "" without a token."""
    token = settings.jira_token.get_secret_value().strip()
    user = settings.jira_user.strip()
    if not token:
        return ""
    if not user:
        return f"Bearer {token}"
    return "Basic " + base64.b64encode(f"{user}:{token}".encode()).decode()


def _extract_jql_condition(jql: str) -> str:
    """Return `jql` without its ORDER BY clause, because pagination needs a stable order."""
    matches = _QUOTED_STRING_OR_ORDER_BY_PATTERN.finditer(jql)
    end = next((match.start() for match in matches if match[1]), len(jql))
    return jql[:end].strip() or _MATCH_ALL_JQL


def _compute_checksum(issue: JsonObject) -> int:
    return zlib.crc32(get_string(get_object(issue, "fields"), "updated").encode())
