"""Access one repository through GitHub's REST API."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

from indexer.formats.github.issues import get_html_url
from indexer.formats.json_objects import JsonObject, get_int, get_string
from indexer.settings import TrackerSettings
from indexer.sources.tracker_client import (
    ApiError,
    TrackerClient,
    parse_response_array,
    parse_response_object,
)
from kb.errors import CasebookError

PUBLIC_HOST = "github.com"
PAGE_SIZE = 100
_PUBLIC_API_URL = "https://api.github.com"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_TOKEN_HINT = "set CASEBOOK_GITHUB_TOKEN to a valid token that can read the repository"
_HINTS_BY_STATUS = {
    401: _TOKEN_HINT,
    403: _TOKEN_HINT,
    404: f"check the name and, if it is private, {_TOKEN_HINT}",
}
# The issue was deleted, or was transferred to or deleted from a repository that the token cannot read.
_DELETED_STATUSES = (404, 410)
_MAX_THREAD_NUMBER_DIGITS = 11


class ThreadReference(NamedTuple):
    """Identify a thread within a repository by its `kind` ("issues" or "discussions") and its `number`."""

    kind: str
    number: int


def split_location(location: str) -> tuple[str, str]:
    """Return the host and the `owner/repo` name in the source `location`."""
    *host_parts, owner, name = location.partition(":")[2].split("/")
    host = host_parts[0].lower() if host_parts else PUBLIC_HOST
    return host, f"{owner}/{name}"


class RepositoryClient(TrackerClient):
    """Send API requests for the repository `name` on `host`.

    If `is_trusted_host` is false, the token is sent only to github.com or to the host in `settings`.
    """

    def __init__(self, host: str, name: str, settings: TrackerSettings, is_trusted_host: bool = True) -> None:
        self.host = host
        self.name = name
        configured_url = _get_configured_api_url(host, settings)
        api_url = configured_url or _get_default_api_url(host)
        can_send_token = is_trusted_host or configured_url or host == PUBLIC_HOST
        token = settings.github_token.get_secret_value() if can_send_token else ""
        if not token and api_url == _PUBLIC_API_URL:
            token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN", "")
        token = token.strip()
        super().__init__(api_url, f"Bearer {token}" if token else "", _HEADERS, _HINTS_BY_STATUS)

    def fetch_pages(self, path: str, **query: str) -> Iterator[list[JsonObject]]:
        """Yield each page of the list at `path`, relative to the repository, with the `query` parameters.

        Pagination follows the Link header, because GitHub rejects high page numbers.
        """
        response = self.fetch_path(f"/repos/{self.name}{path}", per_page=PAGE_SIZE, **query)
        visited_urls = set()
        while True:
            yield parse_response_array(response)
            next_url = response.links.get("next", {}).get("url")
            if not next_url:
                return
            if next_url in visited_urls:
                raise CasebookError(f"{self.base_url}: the pages of {path} lead in a circle; check any proxy")
            visited_urls.add(next_url)
            response = self.send_request(next_url)

    def fetch_updated_items(self, path: str, since: str, **query: str) -> Iterator[JsonObject]:
        """Yield the items at `path` that match `query` and were updated at or after `since`, oldest first.

        GitHub truncates long lists, with status 422 or silently, so the request is repeated from the last
        update time received.
        """
        seen_updates: set[tuple[int, str]] = set()
        while True:
            request_since = since
            item_count = 0
            since_filter = {"since": _subtract_one_second(since)} if since else {}
            try:
                for page in self.fetch_pages(path, sort="updated", direction="asc", **since_filter, **query):
                    item_count += len(page)
                    for item in page:
                        item_id = get_int(item, "id") or get_int(item, "number")
                        updated_at = get_string(item, "updated_at")
                        since = max(since, updated_at)
                        if (item_id, updated_at) not in seen_updates:
                            seen_updates.add((item_id, updated_at))
                            yield item
            except ApiError as error:
                if error.status != 422 or since == request_since:
                    raise
            else:
                if item_count < PAGE_SIZE or since == request_since:
                    return

    def fetch_issue(self, issue_number: int) -> JsonObject | None:
        """Return the issue `issue_number`, or None if it was deleted. A transferred issue has its new URL."""
        try:
            issue = parse_response_object(self.fetch_path(f"/repos/{self.name}/issues/{issue_number}"))
        except ApiError as error:
            if error.status in _DELETED_STATUSES:
                return None
            raise
        if not get_html_url(issue):
            raise CasebookError(f"{self.base_url}: the answer for issue {issue_number} is not an issue")
        return issue

    def fetch_comments(self, issue: JsonObject) -> list[JsonObject] | None:
        """Return all comments of `issue`, or None if the issue was deleted after it was listed."""
        if issue.get("comments") == 0:
            return []
        issue_number = get_int(issue, "number")
        try:
            pages = self.fetch_pages(f"/issues/{issue_number}/comments")
            return [comment for page in pages for comment in page]
        except ApiError as error:
            if error.status in _DELETED_STATUSES and self.fetch_issue(issue_number) is None:
                self.require_access()
                return None
            raise

    def require_access(self) -> None:
        """Raise CasebookError if the repository's issues cannot be listed.

        A token that has lost access gets status 404 for every issue, which must not be treated as deletion.
        """
        parse_response_array(self.fetch_path(f"/repos/{self.name}/issues", per_page=1))


def parse_thread_reference(url: str) -> ThreadReference:
    """Return `("issues", 7)` for a `url` that ends in `/issues/7`, or `("", 0)` if it ends in no number."""
    prefix, _, last_segment = url.rpartition("/")
    if last_segment.isdecimal() and len(last_segment) <= _MAX_THREAD_NUMBER_DIGITS:
        return ThreadReference(prefix.rpartition("/")[2], int(last_segment))
    return ThreadReference("", 0)


def _get_configured_api_url(host: str, settings: TrackerSettings) -> str:
    """Return the API URL in `settings` if it applies to `host`, otherwise "".

    The setting applies to the host in its URL, and to sources whose location specifies no host.
    """
    api_url = settings.github_api_url.strip().rstrip("/")
    try:
        is_same_host = urlsplit(api_url).netloc.lower() in (host, f"api.{host}")
    except ValueError:
        raise CasebookError("CASEBOOK_GITHUB_API_URL is not an address; write https://host/api/v3") from None
    return api_url if is_same_host or host == PUBLIC_HOST else ""


def _get_default_api_url(host: str) -> str:
    if host == PUBLIC_HOST or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return f"https://{host}/api/v3"


def _subtract_one_second(timestamp: str) -> str:
    """Return the ISO 8601 `timestamp` minus one second.

    GitHub documents the `since` parameter as exclusive, and several updates can have the same timestamp.
    """
    try:
        return (datetime.fromisoformat(timestamp) - timedelta(seconds=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    except ValueError:
        raise CasebookError(f"GitHub gave {timestamp[:40]!r} as a time; check the API's address") from None
