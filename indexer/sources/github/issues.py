"""Sync a repository's issues: read those updated since the last sync, and detect deletions and transfers."""

import json
import zlib
from dataclasses import dataclass, field

from indexer.formats.github.issues import get_html_url, is_pull_request, parse_github_issue
from indexer.formats.json_objects import JsonObject, get_int, get_names, get_string
from indexer.models.source_events import EntryDeleted, SkippedItem, Source, SourceEventStream
from indexer.sources.github.client import RepositoryClient, ThreadReference, parse_thread_reference
from indexer.sources.tracker_client import parse_response_array
from kb.errors import CasebookError


@dataclass(slots=True)
class GitHubCursor:
    """Record the sync position in a repository. The field names are the keys of the stored JSON."""

    # The latest update time read from each list. GitHub supplies them, so clock skew has no effect.
    issues: str = ""
    comments: str = ""
    discussions: str = ""
    # The time of the next full scan, in seconds since the epoch. 0 until the first sync has finished.
    next_sweep: float = 0
    # The checksum of the JSON object that each stored issue was parsed from, by issue number.
    stamps: dict[str, int] = field(default_factory=dict)


def has_required_labels(source: Source, thread: JsonObject) -> bool:
    """Return whether `thread` has all the labels of `source`, as GitHub's label filter requires."""
    thread_labels = set(map(str.casefold, get_names(thread, "labels")))
    return {label.casefold() for label in source.labels} <= thread_labels


def emit_thread(thread: JsonObject) -> SourceEventStream:
    """Yield the entry for the issue or discussion `thread`, or a SkippedItem if it cannot be parsed."""
    try:
        yield parse_github_issue(thread)
    except CasebookError as error:
        yield SkippedItem(get_html_url(thread), str(error))


class IssueReader:
    """Yield the events for the issues in `repository` that match the filters of `source`.

    `cursor` and `stored_keys` are updated in place after each event, so a checkpoint is valid at any point.
    """

    def __init__(
        self, repository: RepositoryClient, source: Source, cursor: GitHubCursor, stored_keys: set[str]
    ) -> None:
        self._repository = repository
        self._source = source
        self._cursor = cursor
        self._stored_keys = stored_keys
        self._label_filter = {"labels": ",".join(source.labels)} if source.labels else {}
        # The latest update time among the comments that this sync has emitted, by issue number.
        self._emitted_comment_times: dict[int, str] = {}

    def read_updates(self) -> SourceEventStream:
        """Yield the events for the issues and comments that were updated after the cursor's position."""
        if self._label_filter and not self._cursor.next_sweep:
            yield from self._read_initial_labelled_issues()
            return
        cursor = self._cursor
        comments_since = cursor.comments or cursor.issues
        comment_stream = _CommentStream(self._repository, comments_since)
        # The request is unfiltered, so that an issue that no longer matches the filters is detected.
        for issue in self._repository.fetch_updated_items("/issues", cursor.issues, state="all"):
            if not self._matches_filters(issue):
                yield from self._emit_deletion(get_html_url(issue))
            elif not self._is_up_to_date(issue):
                yield from self._emit_issue(issue, comment_stream.pop_comments(issue))
            cursor.issues = max(cursor.issues, get_string(issue, "updated_at"))
        # Editing a comment does not always change its issue's update time.
        keys_by_reference = {parse_thread_reference(key): key for key in self._stored_keys}
        for issue_number, updated_at in comment_stream.read_update_times().items():
            key = keys_by_reference.get(ThreadReference("issues", issue_number))
            if key and updated_at > max(comments_since, self._emitted_comment_times.get(issue_number, "")):
                yield from self.refresh_issue(issue_number, key)
        cursor.comments = comment_stream.latest_update_time or cursor.issues

    def scan_all_issues(self) -> SourceEventStream:
        """Yield the events from a full scan of the issues.

        GitHub's lists do not report deletions or transfers, so each omitted issue is fetched individually.
        """
        missing_keys = {key for key in self._stored_keys if parse_thread_reference(key).kind == "issues"}
        for issue in self._repository.fetch_updated_items("/issues", "", state="all", **self._label_filter):
            missing_keys.discard(get_html_url(issue))
            if not self._matches_filters(issue):
                yield from self._emit_deletion(get_html_url(issue))
            elif not self._is_up_to_date(issue):
                yield from self._emit_issue(issue)
        for key in sorted(missing_keys):
            yield from self.refresh_issue(parse_thread_reference(key).number, key)

    def refresh_issue(self, issue_number: int, stored_key: str) -> SourceEventStream:
        """Fetch the issue `issue_number` and yield its events. `stored_key` is its stored URL, or ""."""
        issue = self._repository.fetch_issue(issue_number)
        if issue is None:
            self._repository.require_access()
        if not issue or not self._matches_filters(issue):
            yield from self._emit_deletion(stored_key)
            return
        url = get_html_url(issue)
        if url != stored_key:
            yield from self._emit_deletion(stored_key)
        # An issue that was transferred to another repository has a different path.
        expected_path = f"/{self._repository.name}/issues/{issue_number}".lower()
        if url == stored_key or url.lower().endswith(expected_path):
            yield from self._emit_issue(issue)

    def _read_initial_labelled_issues(self) -> SourceEventStream:
        """Yield the events for the first sync of a source that has a label filter.

        The labels may select a small fraction of the issues, so other issues and comments are not listed.
        """
        cursor = self._cursor
        repository = self._repository
        if not cursor.comments:
            response = repository.fetch_path(
                f"/repos/{repository.name}/issues", state="all", sort="updated", direction="desc", per_page=1
            )
            latest_issues = parse_response_array(response)
            cursor.comments = get_string(latest_issues[0], "updated_at") if latest_issues else ""
        issues = repository.fetch_updated_items("/issues", cursor.issues, state="all", **self._label_filter)
        for issue in issues:
            if self._matches_filters(issue) and not self._is_up_to_date(issue):
                yield from self._emit_issue(issue)
            cursor.issues = get_string(issue, "updated_at")
        cursor.issues = cursor.comments

    def _matches_filters(self, issue: JsonObject) -> bool:
        expected_state = (self._source.state or "all").lower()
        return (
            not is_pull_request(issue)
            and expected_state in ("all", get_string(issue, "state"))
            and has_required_labels(self._source, issue)
        )

    def _is_up_to_date(self, issue: JsonObject) -> bool:
        """Return whether `issue` is stored and its checksum is unchanged."""
        stored_checksum = self._cursor.stamps.get(str(issue.get("number")))
        return get_html_url(issue) in self._stored_keys and stored_checksum == _compute_checksum(issue)

    def _emit_issue(self, issue: JsonObject, comments: list[JsonObject] | None = None) -> SourceEventStream:
        """Yield the entry for `issue` and record it in the cursor. Fetch `comments` if they are None."""
        if comments is None:
            comments = self._repository.fetch_comments(issue)
        if comments is None:
            yield from self._emit_deletion(get_html_url(issue))
            return
        yield from emit_thread({**issue, "comment_data": comments})
        self._stored_keys.add(get_html_url(issue))
        self._cursor.stamps[str(issue.get("number"))] = _compute_checksum(issue)
        self._emitted_comment_times[get_int(issue, "number")] = max(
            (get_string(comment, "updated_at") for comment in comments), default=""
        )

    def _emit_deletion(self, key: str) -> SourceEventStream:
        """Yield an EntryDeleted event if `key` is stored."""
        if key in self._stored_keys:
            yield EntryDeleted(key)
            self._stored_keys.remove(key)


class _CommentStream:
    """Read the comments of all issues in `repository` that were updated at or after `since`.

    The stream advances with the issue list. This costs one request per 100 comments instead of one per issue.
    """

    def __init__(self, repository: RepositoryClient, since: str) -> None:
        self.latest_update_time = since
        self._comments = repository.fetch_updated_items("/issues/comments", since)
        # Comments that were read but not yet returned, by issue number and comment id.
        self._buffered_comments: dict[int, dict[int, JsonObject]] = {}
        self._update_times_by_issue: dict[int, str] = {}

    def pop_comments(self, issue: JsonObject) -> list[JsonObject] | None:
        """Return all comments of `issue` in creation order, or None if some predate the stream."""
        issue_number = get_int(issue, "number")
        expected_count = get_int(issue, "comments")
        issue_updated_at = get_string(issue, "updated_at")
        comments_by_id = self._buffered_comments.setdefault(issue_number, {})
        while len(comments_by_id) < expected_count and self.latest_update_time <= issue_updated_at:
            if not self._buffer_next_comment():
                break
        del self._buffered_comments[issue_number]
        comments = sorted(
            comments_by_id.values(),
            key=lambda comment: (get_string(comment, "created_at"), get_int(comment, "id")),
        )
        return comments if len(comments) == expected_count else None

    def read_update_times(self) -> dict[int, str]:
        """Consume the rest of the stream, and return the latest comment update time by issue number."""
        while self._buffer_next_comment():
            self._buffered_comments.clear()
        return self._update_times_by_issue

    def _buffer_next_comment(self) -> bool:
        """Read one comment into the buffer. Return False at the end of the stream."""
        comment = next(self._comments, None)
        if comment is None:
            return False
        updated_at = get_string(comment, "updated_at")
        self.latest_update_time = max(self.latest_update_time, updated_at)
        if not is_pull_request(comment):
            issue_number = parse_thread_reference(get_string(comment, "issue_url")).number
            self._buffered_comments.setdefault(issue_number, {})[get_int(comment, "id")] = comment
            self._update_times_by_issue[issue_number] = updated_at
        return True


def _compute_checksum(issue: JsonObject) -> int:
    """Return a checksum that changes when `issue` does.

    The comment count detects a deleted comment, and the text detects two edits within one second.
    """
    values = [issue.get(name) for name in ("updated_at", "comments", "title", "body", "state")]
    return zlib.crc32(json.dumps([values, get_names(issue, "labels")]).encode())
