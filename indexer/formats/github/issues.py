"""Parses GitHub issues and discussions from the REST API, GraphQL, `gh` and python-github-backup."""

from collections.abc import Callable
from dataclasses import replace

from indexer.formats.jira.wiki_markup import convert_jira_to_markdown, has_jira_blocks, is_jira_url
from indexer.formats.json_objects import JsonObject, get_int, get_names, get_object, get_objects, get_string
from indexer.formats.normalization import build_title, normalize_keyword
from kb.entries import Comment, Entry, Role, State, StateReason
from kb.errors import CasebookError

_MAINTAINER_ASSOCIATIONS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})
# `gh` exports only the login of a comment's author, so these bots can be detected only by their login.
_BOT_LOGINS = frozenset({"github-actions", "stale", "dependabot", "renovate", "codecov", "dosubot", "linear"})
_BOT_LOGIN_SUFFIXES = ("[bot]", "-bot", "_bot", "-robot")
# The reactions that count as upvotes, by their REST names and their GraphQL names.
_REST_UPVOTE_REACTIONS = ("+1", "heart", "hooray", "rocket")
_GRAPHQL_UPVOTE_REACTIONS = frozenset({"THUMBS_UP", "HEART", "HOORAY", "ROCKET"})
_STATES: dict[str, State] = {"open": "open", "closed": "closed"}
_STATE_REASONS: dict[str, StateReason] = {
    "completed": "completed",
    "resolved": "completed",
    "not_planned": "not_planned",
    "outdated": "not_planned",
    "duplicate": "duplicate",
    "reopened": "reopened",
}


def parse_github_issue(issue: JsonObject, fallback_url: str = "") -> Entry:
    """Return `issue`, an issue or a discussion, as a thread. REST comments are expected in `comment_data`.

    Raise CasebookError if it has no URL and `fallback_url` is empty, or if it has no title and no body.
    """
    url = get_html_url(issue) or fallback_url
    if not url:
        raise CasebookError("the issue has no url; export it with that field")
    convert_body = convert_jira_to_markdown if is_jira_url(url) else _convert_body_to_markdown
    text = convert_body(get_string(issue, "body"))
    title = build_title(get_string(issue, "title"), text)
    if not title:
        raise CasebookError("the issue has no title and no body; export it with those fields")
    reporter = _get_author_login(issue)
    answer = get_object(issue, "answer")
    answer_url = get_html_url(answer)
    comments = [
        _parse_comment(comment, reporter, answer_url, convert_body) for comment in _flatten_comments(issue)
    ]
    if answer_url and not any(comment.accepted for comment in comments):
        comments.append(replace(_parse_comment(answer, reporter, answer_url, convert_body), accepted=True))
    closed_at = get_string(issue, "closedAt", "closed_at")
    return Entry(
        key=url,
        kind="thread",
        title=title,
        url=url,
        text=text,
        author=reporter,
        date=get_string(issue, "createdAt", "created_at") or None,
        tags=get_names(issue, "labels"),
        comments=tuple(comments),
        state=_get_state(issue),
        state_reason=_STATE_REASONS.get(get_string(issue, "stateReason", "state_reason").lower()),
        # Exporters written in Go give an issue that was never closed the zero time, 0001-01-01.
        closed=closed_at if closed_at and not closed_at.startswith("0001") else None,
    )


def get_html_url(json_object: JsonObject) -> str:
    """Return the web page URL of `json_object`. In a REST object, `url` is the API URL instead."""
    return get_string(json_object, "html_url", "url")


def is_pull_request(json_object: JsonObject) -> bool:
    """Return whether `json_object` is a pull request, or a comment on one."""
    # Old REST responses give every issue a `pull_request` object whose fields are null.
    return (
        any(get_object(json_object, "pull_request").values())
        or ("head" in json_object and "base" in json_object)
        or get_html_url(json_object).split("/")[-2:-1] == ["pull"]
    )


def _get_state(issue: JsonObject) -> State | None:
    if isinstance(issue.get("closed"), bool):
        return "closed" if issue["closed"] else "open"
    return _STATES.get(normalize_keyword(get_string(issue, "state")))


def _flatten_comments(issue: JsonObject) -> list[JsonObject]:
    """Return the comments of `issue`, each followed by its nested replies, which only discussions have."""
    comments = []
    for comment in get_objects(issue, "comment_data", "comments"):
        comments.append(comment)
        comments += get_objects(comment, "reply_data", "replies")
    return comments


def _parse_comment(
    comment: JsonObject, reporter: str | None, answer_url: str, convert_body: Callable[[str], str]
) -> Comment:
    """Return `comment` as a Comment, which is accepted if it is flagged so or its URL is `answer_url`."""
    author = _get_author_login(comment)
    url = get_html_url(comment)
    return Comment(
        text=convert_body(get_string(comment, "body")),
        author=author,
        role=_get_author_role(comment, author, reporter),
        date=get_string(comment, "createdAt", "created_at") or None,
        url=url,
        accepted=comment.get("isAnswer") is True or (url != "" and url == answer_url),
        upvotes=_count_upvotes(comment),
        minimized=comment.get("isMinimized") is True or bool(comment.get("minimized")),
    )


def _get_author_login(post: JsonObject) -> str | None:
    """Return the login of the author of `post`, an issue or a comment, or None if it is unknown."""
    login = get_string(get_object(post, "author", "user"), "login") or get_string(post, "author", "user")
    # Every deleted account has the login "ghost", so that login does not identify a user.
    return login if login and login != "ghost" else None


def _get_author_role(comment: JsonObject, author: str | None, reporter: str | None) -> Role:
    """Return the role of `author`, who wrote `comment` in a thread that `reporter` opened."""
    account = get_object(comment, "author", "user")
    login = (author or "").lower()
    if (
        account.get("is_bot") is True
        or get_string(account, "type", "__typename") == "Bot"
        or login in _BOT_LOGINS
        or login.startswith("app/")
        or login.endswith(_BOT_LOGIN_SUFFIXES)
    ):
        return "bot"
    if author and author == reporter:
        return "reporter"
    association = get_string(comment, "authorAssociation", "author_association").upper()
    return "maintainer" if association in _MAINTAINER_ASSOCIATIONS else "user"


def _count_upvotes(comment: JsonObject) -> int:
    """Return the number of upvotes and positive reactions on `comment`, in REST or GraphQL form."""
    if reactions := get_object(comment, "reactions"):
        return sum(get_int(reactions, name) for name in _REST_UPVOTE_REACTIONS)
    return get_int(comment, "upvoteCount") + sum(
        get_int(get_object(group, "users", "reactors"), "totalCount")
        for group in get_objects(comment, "reactionGroups")
        if get_string(group, "content") in _GRAPHQL_UPVOTE_REACTIONS
    )


def _convert_body_to_markdown(body: str) -> str:
    """Return `body` as Markdown. Issues migrated from Jira often still contain Jira markup."""
    return convert_jira_to_markdown(body) if has_jira_blocks(body) else body.replace("\r\n", "\n")
