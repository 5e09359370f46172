"""Syncing a project from a fake Jira Cloud or Data Center server."""

import base64
import time

import pytest

from indexer.models.source_events import Source
from kb.errors import CasebookError
from tests.support.fakes.jira import FakeJira
from tests.support.fakes.server import FakeResponse
from tests.support.fakes.sync import FakeStore


@pytest.fixture(params=[True, False], ids=["cloud", "data-center"])
def jira(request, monkeypatch):
    monkeypatch.setenv("CASEBOOK_JIRA_TOKEN", "token-a")
    monkeypatch.setenv("CASEBOOK_JIRA_USER", "a@mail.example" if request.param else "")
    with FakeJira(cloud=request.param) as server:
        basic_authorization = "Basic " + base64.b64encode(b"a@mail.example:token-a").decode()
        server.authorization = basic_authorization if server.cloud else "Bearer token-a"
        yield server


def create_store(jira, jql=None):
    return FakeStore(Source("tarnwick", f"jira:{jira.url}", jql=jql))


def test_every_page_of_issues_and_comments_is_read(jira):
    keys = [jira.create_issue(f"Failure {index}", "It stops.") for index in range(55)]
    for index in range(45):
        jira.add_comment(keys[0], f"Reply {index}")
    store = create_store(jira).sync_source()
    assert set(store.entries) == {f"{jira.url}/browse/{key}" for key in keys}
    assert store.get_comment_texts("Failure 0") == [f"Reply {index}" for index in range(45)]


def test_only_changed_issues_are_fetched_again(jira):
    _, edited, deleted = (jira.create_issue(title) for title in "ABC")
    store = create_store(jira).sync_source()
    jira.edit_issue(edited, summary="D")
    del jira.issues[deleted]
    jira.requests.clear()
    assert store.sync_source().titles == ["A", "D"]
    assert jira.requests[-1].query["jql"].startswith(f"id in ({edited.removeprefix('TARN-')})")


def test_issue_that_no_longer_matches_the_jql_is_removed(jira):
    key = jira.create_issue("A", labels=["known"])
    jira.create_issue("B")
    store = create_store(jira, "labels = known order by updated DESC").sync_source()
    assert store.titles == ["A"]
    jira.edit_issue(key, labels=[])
    assert store.sync_source().titles == []


def test_restricted_issue_is_skipped_and_a_newly_restricted_one_is_removed(jira):
    key = jira.create_issue("A")
    jira.create_issue("Secret", security={"name": "Staff"})
    store = create_store(jira).sync_source()
    assert store.titles == ["A"]
    jira.issues[key]["security"] = {"name": "Staff"}
    assert store.sync_source().titles == []


def test_restricted_comments_and_internal_notes_are_omitted(jira):
    jira.project_type = "service_desk"
    key = jira.create_issue("A")
    jira.add_comment(key, "For staff", visibility={"type": "role", "value": "Staff"})
    jira.add_comment(key, "Internal", is_internal=True)
    jira.add_comment(key, "For all")
    assert create_store(jira).sync_source().get_comment_texts("A") == ["For all"]


def test_comment_restricted_without_a_timestamp_change_is_removed_within_a_day(jira, monkeypatch):
    key = jira.create_issue("A")
    jira.add_comment(key, "Oops")
    store = create_store(jira).sync_source()
    jira.issues[key]["comment"][0]["visibility"] = {"type": "group", "value": "staff"}
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert store.sync_source().get_comment_texts("A") == []


@pytest.mark.parametrize("token", ["expired", ""])
def test_empty_result_of_an_unauthorized_search_deletes_nothing(jira, monkeypatch, token):
    jira.create_issue("A")
    store = create_store(jira).sync_source()
    monkeypatch.setenv("CASEBOOK_JIRA_TOKEN", token)
    with pytest.raises(CasebookError, match="CASEBOOK_JIRA_TOKEN"):
        store.sync_source()
    assert store.titles == ["A"]


def test_invalid_page_during_pagination_deletes_nothing(jira):
    for index in range(30):
        jira.create_issue(f"Failure {index}")
    store = create_store(jira).sync_source()
    jira.intercept = lambda request: (
        FakeResponse({}) if {"startAt", "nextPageToken"} & set(request.query) else None
    )
    with pytest.raises(CasebookError, match="not a list of issues"):
        store.sync_source()
    assert len(store.entries) == 30


def test_deletion_during_pagination_removes_no_other_issue():
    def delete_first_issue(request):
        if "startAt" in request.query:
            jira.issues.pop(keys[0], None)

    with FakeJira(cloud=False) as jira:
        keys = [jira.create_issue(f"Failure {index}") for index in range(30)]
        store = create_store(jira).sync_source()
        jira.intercept = delete_first_issue
        assert len(store.sync_source().entries) == 30
        assert len(store.sync_source().entries) == 29


def test_invalid_jql_error_includes_the_message_from_jira(jira):
    with pytest.raises(CasebookError, match="Error in the JQL Query; check the JQL"):
        create_store(jira, "projcet = TARN").sync_source()
