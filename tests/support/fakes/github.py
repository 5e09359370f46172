"""A fake GitHub server with one repository, and the real API's pagination and rate limits.

with FakeGitHub() as github:
    monkeypatch.setenv("CASEBOOK_GITHUB_API_URL", github.url)
    number = github.create_issue("Spool is locked", "SpoolError: lock is held")
    github.add_comment(number, "Run `spool unlock`.")
    ...  # add github:tarnwick/tarnwick
"""

import hashlib
import hmac
import json
import re
import time
from datetime import UTC, datetime, timedelta
from itertools import count
from urllib.parse import urlencode

from tests.support.fakes.server import FakeResponse, JsonServer

DEFAULT_PAGE_SIZE = 30
MAX_PAGE_SIZE = 100
DISCUSSION_PAGE_SIZE = 20
DISCUSSION_COMMENT_PAGE_SIZE = 50
# From this offset on, a request needs the cursor from the previous page's Link header.
MIN_CURSOR_OFFSET = 1000
RATE_LIMIT_WINDOW_SECONDS = 3600
NOT_FOUND = FakeResponse({"message": "Not Found"}, 404)


class FakeGitHub(JsonServer):
    """The REST and GraphQL APIs of the repository `name`."""

    def __init__(self, name="tarnwick/tarnwick"):
        super().__init__()
        self.name = name
        self.html_url = f"https://github.com/{name}"
        self.issues = {}
        self.comments = {}
        self.discussions = {}
        self.releases = []
        # If set, the repository is private and requests need this token.
        self.token = None
        # The number of requests before the hourly rate limit applies; None for no limit.
        self.remaining_requests = None
        # The repository-wide list of comments cannot be paginated past this count.
        self.max_listed_comments = 30_000
        self.seconds_per_change = 60
        self._clock = datetime(2025, 3, 1, tzinfo=UTC)
        self._numbers = count(1)
        self._ids = count(1000)
        self._deleted_numbers = set()
        self._transferred_issues = {}

    def advance_clock(self):
        """Advance the clock by `seconds_per_change` and return the new timestamp."""
        self._clock += timedelta(seconds=self.seconds_per_change)
        return f"{self._clock:%Y-%m-%dT%H:%M:%SZ}"

    def create_issue(
        self, title, body=None, labels=(), state="open", author="reporter-a", is_pull_request=False
    ):
        """Create an issue or a pull request and return its number."""
        number = next(self._numbers)
        timestamp = self.advance_clock()
        issue = {
            "id": next(self._ids),
            "number": number,
            "url": f"{self.url}/repos/{self.name}/issues/{number}",
            "html_url": f"{self.html_url}/{'pull' if is_pull_request else 'issues'}/{number}",
            "title": title,
            "body": body,
            "user": {"login": author, "type": "User"},
            "labels": [{"name": label} for label in labels],
            "state": state,
            "comments": 0,
            "created_at": timestamp,
            "updated_at": timestamp,
        }
        if is_pull_request:
            issue["pull_request"] = {"url": f"{self.url}/repos/{self.name}/pulls/{number}"}
        self.issues[number] = issue
        return number

    def edit_issue(self, number, **fields):
        """Set `fields` on the issue `number` and advance its `updated_at`."""
        self.issues[number].update(fields, updated_at=self.advance_clock())

    def add_comment(self, number, body, author="maintainer-a", association="MEMBER"):
        """Add a comment to the issue `number` and return the comment's id."""
        issue = self.issues[number]
        comment_id = next(self._ids)
        timestamp = self.advance_clock()
        self.comments[comment_id] = {
            "id": comment_id,
            "issue_url": issue["url"],
            "html_url": f"{issue['html_url']}#issuecomment-{comment_id}",
            "body": body,
            "user": {"login": author, "type": "User"},
            "author_association": association,
            "created_at": timestamp,
            "updated_at": timestamp,
        }
        issue.update(comments=issue["comments"] + 1, updated_at=timestamp)
        return comment_id

    def edit_comment(self, comment_id, body):
        """Replace a comment's `body`. The issue's `updated_at` stays, as GitHub documents no change."""
        self.comments[comment_id].update(body=body, updated_at=self.advance_clock())

    def delete_comment(self, comment_id):
        """Delete a comment. The issue's `updated_at` stays, as GitHub documents no change."""
        issue_url = self.comments.pop(comment_id)["issue_url"]
        number = int(issue_url.rpartition("/")[2])
        self.issues[number]["comments"] -= 1

    def delete_issue(self, number):
        """Delete the issue `number` and its comments."""
        self._deleted_numbers.add(number)
        issue_url = self.issues.pop(number)["url"]
        self.comments = {
            comment_id: comment
            for comment_id, comment in self.comments.items()
            if comment["issue_url"] != issue_url
        }

    def transfer_issue(self, number):
        """Move the issue `number` to another repository, to which its API URL then redirects."""
        html_url = f"https://github.com/other/repository/issues/{number}"
        self._transferred_issues[number] = self.issues[number] | {"html_url": html_url}
        self.delete_issue(number)

    def create_discussion(self, title, body, replies=(), answer_index=None):
        """Create a discussion and return its number. `answer_index` selects the accepted one of `replies`."""
        number = next(self._numbers)
        timestamp = self.advance_clock()
        url = f"{self.html_url}/discussions/{number}"
        comments = [
            {
                "body": text,
                "url": f"{url}#discussioncomment-{index}",
                "isAnswer": index == answer_index,
                "author": {"login": "maintainer-a"},
                "replies": {"nodes": []},
                "createdAt": timestamp,
            }
            for index, text in enumerate(replies)
        ]
        self.discussions[number] = {
            "number": number,
            "title": title,
            "body": body,
            "url": url,
            "closed": False,
            "author": {"login": "reporter-a"},
            "createdAt": timestamp,
            "updatedAt": timestamp,
            "comments": comments,
            "answer": None if answer_index is None else comments[answer_index],
        }
        return number

    def create_release(self, tag, notes, is_draft=False):
        """Create the newest release."""
        release = {
            "tag_name": tag,
            "body": notes,
            "html_url": f"{self.html_url}/releases/tag/{tag}",
            "draft": is_draft,
            "published_at": self.advance_clock(),
        }
        self.releases.insert(0, release)

    def build_event_payload(self, number, action="edited"):
        """Return the webhook payload for `action` on the issue or discussion `number`."""
        kind = "discussion" if number in self.discussions else "issue"
        repository = {"full_name": self.name, "html_url": self.html_url}
        return {"action": action, kind: {"number": number}, "repository": repository}

    def build_delivery(self, secret, event, payload):
        """Return the body and the headers of a webhook request for `payload`, signed with `secret`."""
        body = json.dumps(payload).encode()
        signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        return body, {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}

    def handle_request(self, request):
        if self.remaining_requests == 0:
            reset_time = int(time.time()) + RATE_LIMIT_WINDOW_SECONDS
            headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset_time}
            return FakeResponse({"message": "API rate limit exceeded"}, 403, headers)
        if self.remaining_requests is not None:
            self.remaining_requests -= 1
        authorization = request.headers.get("authorization")
        if self.token and authorization != f"Bearer {self.token}":
            return FakeResponse({"message": "Bad credentials"}, 401) if authorization else NOT_FOUND
        if request.path not in ("/graphql", "/api/graphql"):
            return self._handle_rest_request(request)
        if not authorization:
            return FakeResponse({"message": "Sign in"}, 401)
        return self._handle_graphql_query(request.body["variables"])

    def _handle_rest_request(self, request):
        path = request.path.removeprefix("/api/v3")
        if transfer_match := re.fullmatch(r"/repositories/2/issues/(\d+)", path):
            return FakeResponse(self._transferred_issues[int(transfer_match[1])])
        match path.removeprefix(f"/repos/{self.name}/").split("/"):
            case ["issues"]:
                return self._list_issues(request)
            case ["issues", "comments"]:
                comments = _filter_and_sort_items(self.comments.values(), request.query)
                return self._paginate_items(request, comments, self.max_listed_comments)
            case ["issues", number, *subpath]:
                return self._get_issue_resource(request, int(number), subpath)
            case ["releases"]:
                return self._paginate_items(request, self.releases)
        return NOT_FOUND

    def _list_issues(self, request):
        state = request.query.get("state", "open")
        required_labels = set(filter(None, request.query.get("labels", "").lower().split(",")))
        issues = [
            issue
            for issue in self.issues.values()
            if state in ("all", issue["state"])
            and required_labels <= {label["name"].lower() for label in issue["labels"]}
        ]
        return self._paginate_items(request, _filter_and_sort_items(issues, request.query))

    def _get_issue_resource(self, request, number, subpath):
        """Respond with the issue `number`, or with its comments if `subpath` is not empty."""
        if number in self._transferred_issues:
            return FakeResponse({}, 301, {"Location": f"{self.url}/repositories/2/issues/{number}"})
        if number in self._deleted_numbers:
            return FakeResponse({"message": "This issue was deleted"}, 410)
        if number not in self.issues:
            return NOT_FOUND
        if not subpath:
            return FakeResponse(self.issues[number])
        issue_url = self.issues[number]["url"]
        comments = [comment for comment in self.comments.values() if comment["issue_url"] == issue_url]
        return self._paginate_items(request, comments)

    def _paginate_items(self, request, items, max_item_count=None):
        page_size = min(int(request.query.get("per_page", DEFAULT_PAGE_SIZE)), MAX_PAGE_SIZE)
        page_number = int(request.query.get("page", 1))
        start = (page_number - 1) * page_size
        end = start + page_size
        if start >= MIN_CURSOR_OFFSET and request.query.get("after") != f"cursor{start}":
            return FakeResponse({"message": "Use cursor based pagination"}, 422)
        if max_item_count and start >= max_item_count:
            return FakeResponse({"message": "Pagination is limited for this resource"}, 422)
        headers = {}
        if end < len(items):
            next_query = request.query | {"page": page_number + 1, "after": f"cursor{end}"}
            headers["Link"] = f'<{self.url}{request.path}?{urlencode(next_query)}>; rel="next"'
        return FakeResponse(items[start:end], headers=headers)

    def _handle_graphql_query(self, variables):
        offset = int(variables.get("after") or 0)
        if "number" in variables:
            return self._get_discussion(variables["number"], offset)
        newest_first = sorted(self.discussions.values(), key=lambda item: item["updatedAt"], reverse=True)
        discussions = [
            _serialize_discussion(discussion, comment_offset=0)
            for discussion in newest_first
            if discussion["answer"] or not variables.get("answered")
        ]
        connection = _build_connection(discussions, offset, DISCUSSION_PAGE_SIZE)
        return FakeResponse({"data": {"repository": {"discussions": connection}}})

    def _get_discussion(self, number, comment_offset):
        if number not in self.discussions:
            errors = [{"type": "NOT_FOUND", "message": "No such discussion"}]
            return FakeResponse({"data": {"repository": {"discussion": None}}, "errors": errors})
        discussion = _serialize_discussion(self.discussions[number], comment_offset)
        return FakeResponse({"data": {"repository": {"discussion": discussion}}})


def _filter_and_sort_items(items, query):
    """Apply `since`, `sort` and `direction` from `query`. `since` is exclusive, its strictest reading."""
    updated_items = [item for item in items if item["updated_at"] > query.get("since", "")]
    sort_field = "updated_at" if query.get("sort") == "updated" else "created_at"
    return sorted(updated_items, key=lambda item: item[sort_field], reverse=query.get("direction") != "asc")


def _serialize_discussion(discussion, comment_offset):
    comments = _build_connection(discussion["comments"], comment_offset, DISCUSSION_COMMENT_PAGE_SIZE)
    return discussion | {"comments": comments}


def _build_connection(nodes, offset, page_size):
    """Return the page of `nodes` that starts at `offset`, as a GraphQL connection."""
    end = offset + page_size
    return {"nodes": nodes[offset:end], "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}}
