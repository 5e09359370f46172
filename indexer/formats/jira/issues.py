"""Parses Jira issues from the REST API, and provides the field mappings shared with the CSV parser."""

from collections.abc import Iterable

from indexer.formats.jira.adf import convert_adf_to_markdown
from indexer.formats.jira.wiki_markup import convert_jira_to_markdown
from indexer.formats.json_objects import JsonObject, get_names, get_object, get_objects, get_string
from indexer.formats.normalization import build_title, normalize_keyword
from kb.entries import FIX_VERSION_TAG_PREFIX, Comment, Entry, Role, State, StateReason
from kb.errors import CasebookError

# Resolution names are configurable for each site. These are Jira's defaults and the most common additions.
_STATE_REASONS_BY_RESOLUTION: dict[str, StateReason] = {
    **dict.fromkeys(("fixed", "done", "resolved", "implemented", "delivered", "answered"), "completed"),
    **dict.fromkeys(("duplicate", "duplicated"), "duplicate"),
    **dict.fromkeys(
        (
            *("won't fix", "won't do", "declined", "rejected", "abandoned", "later", "obsolete"),
            *("cannot reproduce", "incomplete", "invalid", "not a bug", "not a problem", "works for me"),
        ),
        "not_planned",
    ),
}
_CLOSED_STATUSES = frozenset({"done", "closed", "resolved"})


def is_jira_issue(json_object: JsonObject) -> bool:
    """Return whether `json_object` has the structure of an issue from Jira's REST API."""
    fields = get_object(json_object, "fields")
    has_text = "summary" in fields or "description" in fields
    return has_text and ("key" in json_object or "self" in json_object)


def is_restricted(issue: JsonObject) -> bool:
    """Return whether `issue` has a security level, which hides it from some users of its project."""
    return bool(get_object(issue, "fields").get("security"))


def get_site_url(issue: JsonObject) -> str:
    """Return the URL of the Jira site, taken from the `self` link of `issue`, or "" if it is unknown."""
    site_url, separator, _ = get_string(issue, "self").partition("/rest/")
    # Atlassian's API gateway serves no web pages, so it cannot be cited.
    return site_url if separator and "//api.atlassian.com/" not in site_url else ""


def build_browse_url(site_url: str, issue_key: str) -> str:
    """Return the URL of the web page for `issue_key` on the site at `site_url`."""
    return f"{site_url.rstrip('/').removesuffix('/browse')}/browse/{issue_key}"


def parse_jira_issue(issue: JsonObject, site_url: str, file_url: str = "") -> Entry:
    """Return `issue` as a thread without its restricted comments, cited to `site_url` or else `file_url`.

    Raise CasebookError if it has no key, or neither a summary nor a description.
    """
    fields = get_object(issue, "fields")
    issue_key = get_string(issue, "key", "id")
    text = _convert_field_to_markdown(fields, "description")
    title = build_title(get_string(fields, "summary"), text)
    if not issue_key or not title:
        raise CasebookError("the issue has no key or no summary; export it with both")
    url = build_browse_url(site_url, issue_key) if site_url else f"{file_url}#{issue_key}"
    reporter = get_object(fields, "reporter", "creator")
    assignee = get_object(fields, "assignee")
    status = get_object(fields, "status")
    state, state_reason = parse_issue_state(
        get_string(status, "name"),
        get_string(get_object(status, "statusCategory"), "key"),
        get_string(get_object(fields, "resolution"), "name"),
    )
    original_key = _find_original_key(fields) if state_reason == "duplicate" else ""
    labels = get_names(fields, "labels") + get_names(fields, "components")
    return Entry(
        key=url,
        kind="thread",
        title=title,
        url=url,
        text=text,
        author=_get_display_name(reporter),
        date=get_string(fields, "created") or None,
        tags=build_tags(labels, get_names(fields, "fixVersions")),
        comments=tuple(
            _parse_comment(comment, reporter, assignee, url if site_url else None)
            for comment in get_objects(get_object(fields, "comment"), "comments")
            if _is_public_comment(comment)
        ),
        state=state,
        state_reason=state_reason,
        closed=get_string(fields, "resolutiondate") or None,
        duplicate_of=(url.removesuffix(issue_key) + original_key) if original_key else None,
    )


def parse_issue_state(status: str, category: str, resolution: str) -> tuple[State | None, StateReason | None]:
    """Return the state and state reason for Jira's `status`, its `category` and the `resolution`."""
    status = normalize_keyword(status)
    category = normalize_keyword(category)
    resolution = normalize_keyword(resolution)
    if status == "reopened":
        return "open", "reopened"
    if resolution not in ("", "unresolved") or status in _CLOSED_STATUSES or category in _CLOSED_STATUSES:
        return "closed", _STATE_REASONS_BY_RESOLUTION.get(resolution)
    if status or resolution:
        return "open", None
    return None, None


def is_resolution_state(cell: str) -> bool:
    """Return whether `cell` is only the name of a resolution, such as "Fixed" or "Unresolved"."""
    keyword = normalize_keyword(cell)
    return keyword in _STATE_REASONS_BY_RESOLUTION or keyword in ("unresolved", "closed")


def build_tags(labels: Iterable[str], fix_versions: Iterable[str]) -> tuple[str, ...]:
    """Return `labels`, followed by a prefixed tag for each of `fix_versions`."""
    return (*labels, *(FIX_VERSION_TAG_PREFIX + version for version in fix_versions))


def get_author_role(author_id: str, reporter_ids: Iterable[str], assignee_ids: Iterable[str]) -> Role:
    """Return the role of `author_id`, according to whether it is in `reporter_ids` or `assignee_ids`.

    Jira does not record a project's maintainers, so an issue's assignee counts as its maintainer.
    """
    if author_id and author_id in reporter_ids:
        return "reporter"
    return "maintainer" if author_id and author_id in assignee_ids else "user"


def _parse_comment(
    comment: JsonObject, reporter: JsonObject, assignee: JsonObject, issue_url: str | None
) -> Comment:
    """Return `comment` as a Comment, with a permalink if `issue_url`, the issue's web page, is known."""
    author = get_object(comment, "author")
    role: Role
    if get_string(author, "accountType") == "app":
        role = "bot"
    else:
        role = get_author_role(_get_user_id(author), [_get_user_id(reporter)], [_get_user_id(assignee)])
    return Comment(
        text=_convert_field_to_markdown(comment, "body"),
        author=_get_display_name(author),
        role=role,
        date=get_string(comment, "created") or None,
        url=f"{issue_url}?focusedCommentId={comment['id']}"
        if issue_url and get_string(comment, "id")
        else "",
    )


def _find_original_key(fields: JsonObject) -> str:
    """Return the key of the issue that this one duplicates: the outward end of a link in `fields`, or ""."""
    for link in get_objects(fields, "issuelinks"):
        if (
            get_string(get_object(link, "type"), "name").lower().startswith("duplicat")
            and "outwardIssue" in link
        ):
            return get_string(get_object(link, "outwardIssue"), "key")
    return ""


def _is_public_comment(comment: JsonObject) -> bool:
    """Return whether `comment` is neither restricted to a role or group nor a service desk internal note."""
    is_internal = any(
        get_string(comment_property, "key") == "sd.public.comment"
        and get_object(comment_property, "value").get("internal") in (True, "true")
        for comment_property in get_objects(comment, "properties")
    )
    return not (is_internal or comment.get("visibility") or comment.get("jsdPublic") is False)


def _convert_field_to_markdown(json_object: JsonObject, key: str) -> str:
    """Return the field `key` of `json_object`, an ADF tree or wiki markup, as Markdown."""
    if adf_tree := get_object(json_object, key):
        return convert_adf_to_markdown(adf_tree)
    return convert_jira_to_markdown(get_string(json_object, key))


def _get_display_name(user: JsonObject) -> str | None:
    return get_string(user, "displayName", "name") or None


def _get_user_id(user: JsonObject) -> str:
    return get_string(user, "accountId", "key", "name", "displayName")
