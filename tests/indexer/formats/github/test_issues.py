"""Parsing of exported GitHub issues, discussions and comments."""

import pytest

from indexer.formats.github.issues import parse_github_issue
from tests.support.exports import REPOSITORY_URL, build_github_issue, parse_export_files

API_URL = "https://git.example/api/v3/repos/tarnwick/tarnwick"


def test_comments_have_roles_upvotes_and_the_minimized_flag():
    votes = [{"content": name, "users": {"totalCount": 2}} for name in ("THUMBS_UP", "CONFUSED")]
    comments = [
        {"author": {"login": "reporter-a"}, "authorAssociation": "MEMBER"},
        {"author": {"login": "maintainer-a"}, "authorAssociation": "OWNER", "reactionGroups": votes},
        {"author": {"login": "github-actions"}, "authorAssociation": "MEMBER"},
        {"author": None, "body": None, "isMinimized": True},
    ]
    entry = parse_github_issue(build_github_issue(1, comments=comments))
    assert [(comment.role, comment.upvotes, comment.minimized) for comment in entry.comments] == [
        ("reporter", 0, False),
        ("maintainer", 2, False),
        ("bot", 0, False),
        ("user", 0, True),
    ]


def test_deleted_accounts_are_not_treated_as_one_reporter():
    deleted_user = {"login": "ghost"}
    entry = parse_github_issue(
        build_github_issue(1, author=deleted_user, comments=[{"author": deleted_user}])
    )
    assert entry.comments[0].role == "user"


def test_jira_markup_is_converted_only_when_detected():
    def parse_body(body, **fields):
        return parse_github_issue(build_github_issue(1, body=body, **fields)).text

    assert parse_body("h2. Log", url="https://jira.example/TARN-1") == "## Log"
    assert parse_body("{code}\nx\n{code}") == "```\nx\n```"
    assert parse_body("# Log\nf'{code} {code}'") == "# Log\nf'{code} {code}'"


@pytest.mark.parametrize("names", [("issues.json", "comments.json"), ("issues/1.json", "comments/1.json")])
def test_rest_issues_are_joined_with_their_comments_file(names):
    rest_issue = build_github_issue(
        1, url=f"{API_URL}/issues/1", html_url=f"{REPOSITORY_URL}/issues/1", comments=2
    )
    pull_request = build_github_issue(2, pull_request={"url": f"{API_URL}/pulls/2"})
    comments = [
        {"id": index, "issue_url": rest_issue["url"], "body": str(index), "created_at": f"202{index}"}
        for index in (2, 1, 2)
    ]
    (entry,), skipped = parse_export_files(
        dict(zip(names, ([rest_issue, pull_request], comments), strict=True))
    )
    assert (entry.url, [comment.text for comment in entry.comments], skipped) == (
        rest_issue["html_url"],
        ["1", "2"],
        [],
    )


def test_comments_missing_from_an_export_are_reported():
    _, skipped = parse_export_files({"a.json": [build_github_issue(1, comments=2)]})
    assert "comments of 1 issue(s) are missing" in skipped[0].reason
    _, skipped = parse_export_files({"a.json": [build_github_issue(1, comments=[{}] * 100)]})
    assert "first 100 comments" in skipped[0].reason


def test_backup_yields_issues_and_discussions_but_no_pull_requests():
    answer = {"body": "So.", "url": f"{REPOSITORY_URL}/discussions/3#2"}
    entries, _ = parse_export_files(
        {
            "t/issues/1.json": build_github_issue(1, comments=1, comment_data=[{"body": "Do this."}]),
            "t/pulls/2.json": build_github_issue(2, head={}, base={}),
            "t/discussions/3.json": build_github_issue(
                3, answer=answer, comment_data=[{"body": "Hm.", "reply_data": [answer]}]
            ),
        }
    )
    replies = [[(comment.text, comment.accepted) for comment in entry.comments] for entry in entries]
    assert replies == [[("Hm.", False), ("So.", True)], [("Do this.", False)]]


def test_reformatted_comment_count_and_state_are_parsed():
    row = build_github_issue(
        1, comments="1", state=" Closed", html_url=f"{REPOSITORY_URL}/issues/1", url=f"{API_URL}/issues/1"
    )
    comment = {"issue_url": f"{API_URL}/issues/1", "body": "\x1b[1mRestart it.\x1b[0m\0"}
    (entry,), _ = parse_export_files({"issues.json": [row], "comments.json": [comment]})
    assert (entry.state, [comment.text for comment in entry.comments]) == ("closed", ["Restart it."])
