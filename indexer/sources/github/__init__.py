"""Read a GitHub repository's issues, answered discussions and releases."""

import json
import re
import time

from indexer.formats.github.issues import get_html_url, is_pull_request, parse_github_issue
from indexer.formats.json_objects import JsonObject, get_object, get_string
from indexer.models.source_events import EntryDeleted, SkippedItem, Source, SourceEventStream, SyncState
from indexer.settings import TrackerSettings
from indexer.sources.checkpoints import insert_checkpoints
from indexer.sources.github.client import PAGE_SIZE, RepositoryClient, parse_thread_reference, split_location
from indexer.sources.github.discussions import fetch_discussion, fetch_updated_discussions
from indexer.sources.github.issues import GitHubCursor, IssueReader, emit_thread, has_required_labels
from indexer.sources.tracker_client import ApiError
from kb.entries import Entry
from kb.errors import CasebookError
from kb.manuals.release_notes import build_release_entry

# Only a full scan detects deletions. It runs on every sync if its request count is within the threshold.
# Otherwise the interval between full scans is proportional to the request count, up to one day.
_FULL_SCAN_REQUEST_THRESHOLD = 8
_FULL_SCAN_INTERVAL_SECONDS_PER_REQUEST = 360
_MAX_FULL_SCAN_INTERVAL_SECONDS = 86_400
_THREAD_URL_PATTERN = re.compile(
    r"https?://(?:www\.)?([\w.:-]+)/([\w-]+/(?!\.+/)[\w.-]+)/(issues|discussions)/(\d{1,11})/?(?:[?#].*)?",
    re.IGNORECASE,
)


def read_github(source: Source, sync_state: SyncState, settings: TrackerSettings) -> SourceEventStream:
    """Yield the changes to `source` since `sync_state`, using the token and API URL in `settings`.

    The stream has no ListingComplete event, so only an EntryDeleted event deletes an entry.
    """
    if (source.state or "all").lower() not in ("all", "open", "closed"):
        raise CasebookError(f'{source.location}: state "{source.state}" is not one of open, closed, all')
    cursor = GitHubCursor(**json.loads(sync_state.cursor or "{}"))
    with RepositoryClient(*split_location(source.location), settings) as repository:
        events = _read_repository(repository, source, cursor, set(sync_state.entry_keys))
        yield from insert_checkpoints(events, cursor)


def _read_repository(
    repository: RepositoryClient, source: Source, cursor: GitHubCursor, stored_keys: set[str]
) -> SourceEventStream:
    """Yield the events for all content of `repository`, updating `cursor` and `stored_keys` in place."""
    is_first_sync = not cursor.next_sweep
    is_initial_import = is_first_sync and not stored_keys
    is_full_scan = time.time() >= cursor.next_sweep
    issue_reader = IssueReader(repository, source, cursor, stored_keys)
    yield from issue_reader.read_updates()
    requests_before_scan = repository.request_count
    if is_full_scan and not is_initial_import:
        yield from issue_reader.scan_all_issues()
    yield from _read_releases(repository, stored_keys, is_full_scan)
    if repository.is_authenticated or is_first_sync:
        try:
            yield from _read_discussions(repository, source, cursor, stored_keys, is_full_scan)
        # A token that can read only issues must not fail the sync.
        except CasebookError as error:
            yield SkippedItem(
                f"{repository.name} discussions", str(error), is_error=repository.is_authenticated
            )
    if is_full_scan:
        request_count = max(repository.request_count - requests_before_scan, len(stored_keys) // PAGE_SIZE)
        cursor.next_sweep = time.time() + _compute_full_scan_interval(request_count)


def _compute_full_scan_interval(request_count: int) -> int:
    """Return the seconds between full scans that take `request_count` requests each."""
    if request_count <= _FULL_SCAN_REQUEST_THRESHOLD:
        return 0
    return min(request_count * _FULL_SCAN_INTERVAL_SECONDS_PER_REQUEST, _MAX_FULL_SCAN_INTERVAL_SECONDS)


def _read_releases(
    repository: RepositoryClient, stored_keys: set[str], is_full_scan: bool
) -> SourceEventStream:
    """Yield the published releases of `repository`, and delete those in `stored_keys` that it no longer has.

    Unless `is_full_scan`, stop without deletions after the first page that contains a stored release.
    """
    missing_keys = {key for key in stored_keys if "/releases/tag/" in key}
    product = repository.name.partition("/")[2]
    try:
        for page in repository.fetch_pages("/releases"):
            releases_by_url = {get_html_url(release): release for release in page if not release.get("draft")}
            for url, release in releases_by_url.items():
                notes = get_string(release, "body").replace("\r\n", "\n")
                published_at = get_string(release, "published_at") or None
                yield build_release_entry(
                    url, get_string(release, "tag_name"), notes, url, published_at, product
                )
            missing_keys -= releases_by_url.keys()
            # Releases are listed newest first, so those on later pages are already stored.
            if not is_full_scan and not stored_keys.isdisjoint(releases_by_url):
                return
    except ApiError as error:
        yield SkippedItem(f"{repository.name} releases", str(error))
    else:
        yield from map(EntryDeleted, sorted(missing_keys))


def _read_discussions(
    repository: RepositoryClient,
    source: Source,
    cursor: GitHubCursor,
    stored_keys: set[str],
    is_full_scan: bool,
) -> SourceEventStream:
    """Yield the events for the discussions updated since `cursor`, or for all of them if `is_full_scan`."""
    missing_keys = {key for key in stored_keys if parse_thread_reference(key).kind == "discussions"}
    since = "" if is_full_scan else cursor.discussions
    latest_update_time = cursor.discussions
    for discussion in fetch_updated_discussions(repository, since):
        url = get_html_url(discussion)
        missing_keys.discard(url)
        latest_update_time = max(latest_update_time, get_string(discussion, "updatedAt"))
        yield from emit_discussion(source, discussion, url if url in stored_keys else "")
    if not since:
        # A discussion that is edited during pagination moves to a page that was already read, so each
        # missing one is fetched individually.
        for key in sorted(missing_keys):
            discussion_number = parse_thread_reference(key).number
            yield from emit_discussion(source, fetch_discussion(repository, discussion_number), key)
    cursor.discussions = latest_update_time


def emit_discussion(source: Source, discussion: JsonObject | None, stored_key: str) -> SourceEventStream:
    """Yield the entry for `discussion` if it is answered and has the labels of `source`.

    `stored_key` is the discussion's stored URL, or "". That entry is deleted unless the new one replaces it.
    """
    if discussion and get_object(discussion, "answer") and has_required_labels(source, discussion):
        if stored_key and get_html_url(discussion) != stored_key:
            yield EntryDeleted(stored_key)
        yield from emit_thread(discussion)
    elif stored_key:
        yield EntryDeleted(stored_key)


def fetch_thread(url: str, settings: TrackerSettings) -> Entry:
    """Return the issue or discussion at the web page `url`, using the token and API URL in `settings`."""
    match = _THREAD_URL_PATTERN.fullmatch(url.strip())
    if not match:
        raise CasebookError(
            "Not a GitHub thread. Give an address such as https://github.com/owner/repo/issues/7."
        )
    host, repository_name, thread_kind, number_text = match.groups()
    thread_number = int(number_text)
    # `url` is untrusted input, so its host does not automatically receive the token.
    with RepositoryClient(host.lower(), repository_name, settings, is_trusted_host=False) as repository:
        if thread_kind.lower() == "discussions":
            thread = fetch_discussion(repository, thread_number)
        elif thread := repository.fetch_issue(thread_number):
            if is_pull_request(thread):
                raise CasebookError(f"{url} is a pull request. Give the issue that it fixes.")
            # After a transfer, the comments URL with the old number redirects like the issue's URL.
            comments = repository.fetch_comments({**thread, "number": thread_number})
            thread = {**thread, "comment_data": comments}
    if not thread:
        raise CasebookError(
            f"{url}: deleted, or not visible. For a private repository set CASEBOOK_GITHUB_TOKEN, and for "
            "GitHub Enterprise CASEBOOK_GITHUB_API_URL too."
        )
    return parse_github_issue(thread)
