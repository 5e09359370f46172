"""Parsing of Jira issues exported as JSON."""

from tests.support.exports import parse_export_files


def build_jira_issue(key="TARN-1", **fields):
    return {
        "key": key,
        "self": "https://jira.example/j/rest/api/2/issue/1",
        "fields": {"summary": "Failure"} | fields,
    }


def test_restricted_issues_and_comments_are_omitted():
    comments = [
        {"id": "7", "body": "Run {{a}}"},
        {"body": "x", "visibility": {"type": "role"}},
        {"jsdPublic": False},
    ]
    rows = [
        build_jira_issue(comment={"comments": comments}),
        build_jira_issue("TARN-2", security={"name": "Staff"}),
    ]
    (entry,), (skipped,) = parse_export_files({"a.json": {"issues": rows}})
    comment_url = "https://jira.example/j/browse/TARN-1?focusedCommentId=7"
    assert [(comment.text, comment.url) for comment in entry.comments] == [("Run `a`", comment_url)]
    assert ("TARN-2" in skipped.location, skipped.is_error) == (True, False)


def test_duplicate_links_to_its_original():
    links = [
        {"type": {"name": "Duplicate"}, direction: {"key": key}}
        for direction, key in [("inwardIssue", "TARN-3"), ("outwardIssue", "TARN-2")]
    ]
    (entry,), _ = parse_export_files(
        {"a.json": build_jira_issue(resolution={"name": "Duplicate"}, issuelinks=links)}
    )
    assert (entry.state, entry.duplicate_of) == ("closed", "https://jira.example/j/browse/TARN-2")
