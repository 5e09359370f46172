"""Fetch discussions, which GitHub provides only through GraphQL and only with a token."""

from collections.abc import Iterator

from indexer.formats.json_objects import JsonObject, get_object, get_objects, get_string
from indexer.sources.github.client import RepositoryClient
from indexer.sources.tracker_client import MAX_SERVER_MESSAGE_CHARS, parse_response_object
from kb.errors import CasebookError

_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_POST_FIELDS = "body url createdAt author { login __typename }"
_COMMENT_FIELDS = f"{_POST_FIELDS} authorAssociation isAnswer isMinimized upvoteCount"
# 20 discussions with 50 comments of 100 replies each are well below GitHub's limit of 500,000 nodes.
_COMMENT_PAGE = (
    f"{_PAGE_INFO} nodes {{ {_COMMENT_FIELDS} replies(first: 100) {{ nodes {{ {_COMMENT_FIELDS} }} }} }}"
)
_LABEL_FIELDS = "labels(first: 100) { nodes { name } }"
_DISCUSSION_FIELDS = (
    f"number title {_POST_FIELDS} updatedAt closed closedAt {_LABEL_FIELDS} answer {{ {_COMMENT_FIELDS} }}"
)
_LIST_DISCUSSIONS_QUERY = f"""query($owner: String!, $name: String!, $after: String, $answered: Boolean) {{
  repository(owner: $owner, name: $name) {{
    discussions(first: 20, after: $after, answered: $answered,
                orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
      {_PAGE_INFO} nodes {{ {_DISCUSSION_FIELDS} comments(first: 50) {{ {_COMMENT_PAGE} }} }} }} }} }}"""
_GET_DISCUSSION_QUERY = f"""query($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    discussion(number: $number) {{
      {_DISCUSSION_FIELDS} comments(first: 50, after: $after) {{ {_COMMENT_PAGE} }} }} }} }}"""


def fetch_updated_discussions(repository: RepositoryClient, since: str) -> Iterator[JsonObject]:
    """Yield the discussions of `repository` that were updated at or after `since`, newest first.

    If `since` is empty, yield all answered discussions. Otherwise include unanswered ones, so that the
    caller can detect a removed answer.
    """
    answered_filter = None if since else True
    page_cursor = None
    while True:
        data = _execute_query(
            repository, _LIST_DISCUSSIONS_QUERY, after=page_cursor, answered=answered_filter
        )
        page = get_object(data, "discussions")
        if "nodes" not in page:
            raise CasebookError("GitHub gave no list of discussions; check that the token may read them")
        for discussion in get_objects(page, "nodes"):
            if get_string(discussion, "updatedAt") < since:
                return
            yield _fetch_remaining_comments(repository, discussion)
        page_cursor = _get_next_cursor(page, page_cursor)
        if not page_cursor:
            return


def fetch_discussion(repository: RepositoryClient, discussion_number: int) -> JsonObject | None:
    """Return the discussion `discussion_number` with its comments, or None if `repository` has none."""
    data = _execute_query(repository, _GET_DISCUSSION_QUERY, number=discussion_number)
    discussion = get_object(data, "discussion")
    return _fetch_remaining_comments(repository, discussion) if discussion else None


def _fetch_remaining_comments(repository: RepositoryClient, discussion: JsonObject) -> JsonObject:
    """Return a copy of `discussion` with its first page of comments replaced by the list of all comments."""
    page = get_object(discussion, "comments")
    comments = get_objects(page, "nodes")
    page_cursor = None
    while page_cursor := _get_next_cursor(page, page_cursor):
        data = _execute_query(
            repository, _GET_DISCUSSION_QUERY, number=discussion.get("number"), after=page_cursor
        )
        page = get_object(get_object(data, "discussion"), "comments")
        comments += get_objects(page, "nodes")
    return {**discussion, "comments": comments}


def _get_next_cursor(page: JsonObject, previous_cursor: str | None) -> str | None:
    """Return the cursor after `page`, or None at the last page. It must differ from `previous_cursor`."""
    page_info = get_object(page, "pageInfo")
    if not page_info.get("hasNextPage"):
        return None
    next_cursor = get_string(page_info, "endCursor")
    if next_cursor in ("", previous_cursor):
        raise CasebookError("GitHub's pages of discussions lead in a circle; check any proxy")
    return next_cursor


def _execute_query(repository: RepositoryClient, query: str, **variables: object) -> JsonObject:
    """Execute the GraphQL `query` with `variables`, and return the response's `repository` object."""
    if not repository.is_authenticated:
        raise CasebookError("GitHub shows discussions only with a token; set CASEBOOK_GITHUB_TOKEN")
    owner, name = repository.name.split("/")
    graphql_url = repository.base_url.removesuffix("/v3") + "/graphql"
    request_body = {"query": query, "variables": {"owner": owner, "name": name, **variables}}
    response_body = parse_response_object(repository.send_request(graphql_url, request_body))
    data = get_object(get_object(response_body, "data"), "repository")
    # GraphQL reports errors with status 200. NOT_FOUND within an existing repository is a missing discussion.
    errors = get_objects(response_body, "errors")
    if data:
        errors = [error for error in errors if error.get("type") != "NOT_FOUND"]
    if errors or not data:
        message = (
            get_string(errors[0], "message")[:MAX_SERVER_MESSAGE_CHARS] if errors else "no such repository"
        )
        raise CasebookError(f"GitHub did not give the discussions of {repository.name}: {message}")
    return data
