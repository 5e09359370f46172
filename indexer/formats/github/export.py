"""Parses the GitHub objects in a group of export files, and joins REST comments to their issues."""

from collections.abc import Iterator

from indexer.formats.github.issues import get_html_url, is_pull_request, parse_github_issue
from indexer.formats.json_objects import JsonObject, get_int, get_objects, get_string
from indexer.models.source_events import SkippedItem
from kb.entries import Entry
from kb.errors import CasebookError

# `gh issue list` silently truncates an issue's comments to this count.
_MAX_GH_COMMENTS = 100
# These distinguish an issue from a milestone or a project card, which also have a number and a title.
_ISSUE_FIELD_NAMES = ("body", "comments", "comment_data")


def is_github_object(json_object: JsonObject) -> bool:
    """Return whether `json_object` is a GitHub issue, discussion or REST comment."""
    if "issue_url" in json_object and "body" in json_object:
        return True
    has_identifier = "number" in json_object or any(
        segment in get_html_url(json_object) for segment in ("/issues/", "/discussions/")
    )
    return (
        has_identifier
        and any(name in json_object for name in _ISSUE_FIELD_NAMES)
        and ("title" in json_object or "comments" in json_object)
    )


class GitHubExportParser:
    """Converts GitHub objects to threads. REST issues and comments are separate objects, in any order."""

    def __init__(self) -> None:
        # The location, object and file URL of each issue whose comments are separate objects.
        self._pending_issues: list[tuple[str, JsonObject, str]] = []
        # The inner key is the comment id, which deduplicates comments from overlapping pages.
        self._comments_by_issue_url: dict[str, dict[int, JsonObject]] = {}
        self._first_comment_location = ""
        self._truncated_issue_locations: list[str] = []

    def add_object(
        self, location: str, json_object: JsonObject, file_url: str
    ) -> Iterator[Entry | SkippedItem]:
        """Yield `json_object` as a thread if it is complete, or buffer it until `flush_pending_issues`.

        Pull requests are ignored. Errors name `location`, and an issue with no URL is cited to `file_url`.
        """
        if is_pull_request(json_object):
            return
        has_comment_data = "comment_data" in json_object
        if "issue_url" in json_object and "title" not in json_object:
            self._first_comment_location = self._first_comment_location or location
            comments_by_id = self._comments_by_issue_url.setdefault(get_string(json_object, "issue_url"), {})
            comments_by_id[get_int(json_object, "id") or len(comments_by_id)] = json_object
        elif get_int(json_object, "comments") and not has_comment_data:
            self._pending_issues.append((location, json_object, file_url))
        else:
            if not has_comment_data and len(get_objects(json_object, "comments")) == _MAX_GH_COMMENTS:
                self._truncated_issue_locations.append(location)
            yield _parse_exported_issue(location, json_object, file_url)

    def flush_pending_issues(self) -> Iterator[Entry | SkippedItem]:
        """Yield the buffered issues with their comments, then a Skipped for each kind of missing data."""
        incomplete_locations = []
        for location, issue, file_url in self._pending_issues:
            comments_by_id = self._comments_by_issue_url.get(get_string(issue, "url"), {})
            if not comments_by_id:
                incomplete_locations.append(location)
            comments = sorted(comments_by_id.values(), key=lambda comment: get_string(comment, "created_at"))
            yield _parse_exported_issue(location, {**issue, "comment_data": comments}, file_url)
        if incomplete_locations:
            reason = (
                f"the comments of {len(incomplete_locations)} issue(s) are missing; "
                'put them in the same folder, in a file with "comments" in its name, and add the folder'
            )
            yield SkippedItem(incomplete_locations[0], reason, is_error=False)
        if self._comments_by_issue_url and not self._pending_issues:
            reason = "comments without their issues; add the folder that holds both files"
            yield SkippedItem(self._first_comment_location, reason, is_error=False)
        if self._truncated_issue_locations:
            reason = (
                f"gh exported only the first {_MAX_GH_COMMENTS} comments of "
                f"{len(self._truncated_issue_locations)} issue(s); add github:owner/repo to get all"
            )
            yield SkippedItem(self._truncated_issue_locations[0], reason, is_error=False)


def _parse_exported_issue(location: str, issue: JsonObject, file_url: str) -> Entry | SkippedItem:
    """Return `issue` as a thread, or a Skipped at `location` if it is invalid."""
    fallback_url = f"{file_url}#{issue['number']}" if "number" in issue else ""
    try:
        return parse_github_issue(issue, fallback_url)
    except CasebookError as error:
        return SkippedItem(location, str(error))
