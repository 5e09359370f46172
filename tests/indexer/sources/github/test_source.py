"""Syncing a repository from a fake GitHub server, by polling and by webhook."""

import time

import pytest

from indexer.models.source_events import Source
from indexer.settings import TrackerSettings
from indexer.sources.github import fetch_thread, webhook
from indexer.sources.github.client import RepositoryClient
from kb.errors import CasebookError
from tests.support.fakes.github import FakeGitHub
from tests.support.fakes.server import FakeResponse, JsonServer
from tests.support.fakes.sync import FakeStore


@pytest.fixture
def github(monkeypatch):
    with FakeGitHub() as server:
        monkeypatch.setenv("CASEBOOK_GITHUB_API_URL", server.url)
        monkeypatch.setenv("CASEBOOK_GITHUB_TOKEN", "token-a")
        yield server


@pytest.fixture
def sleep_durations(monkeypatch):
    """The seconds of each retry delay. The delays are recorded and skipped."""
    durations = []
    monkeypatch.setattr("indexer.sources.tracker_client.time.sleep", durations.append)
    return durations


def create_store(**filters):
    return FakeStore(Source("tarnwick", "github:tarnwick/tarnwick", **filters))


def create_issues(github, issue_count, comment_count=1):
    for issue_index in range(issue_count):
        number = github.create_issue(f"Failure {issue_index}")
        for comment_index in range(comment_count):
            github.add_comment(number, f"Reply {comment_index} to {issue_index}")


def build_interceptor(*responses):
    """Return an interceptor that sends each of `responses` once, and then intercepts nothing."""
    pending = list(responses)
    return lambda request: pending.pop(0) if pending else None


def test_issues_include_comments_and_exclude_pull_requests(github):
    github.add_comment(github.create_issue("Spool is locked", state="closed"), "Unlock it.")
    github.add_comment(github.create_issue("Unlock the spool", is_pull_request=True), "Looks good.")
    store = create_store().sync_source()
    assert store.titles == ["Spool is locked"]
    assert store.get_comment_texts("Spool is locked") == ["Unlock it."]


@pytest.mark.slow
def test_large_repository_is_read_past_both_pagination_limits_in_few_requests(github):
    github.max_listed_comments = 500
    create_issues(github, 1100, comment_count=2)
    store = create_store().sync_source()
    assert len(store.entries) == 1100
    assert all(len(entry.comments) == 2 for entry in store.entries.values())
    assert len(github.requests) <= 45
    github.requests.clear()
    store.sync_source()
    assert len(github.requests) == 4


def test_change_in_the_same_second_as_the_last_sync_is_read(github):
    github.seconds_per_change = 0
    number = github.create_issue("Old title")
    store = create_store().sync_source()
    github.edit_issue(number, title="New title")
    assert store.sync_source().titles == ["New title"]


def test_added_edited_and_deleted_comments_are_synced(github):
    number = github.create_issue("Spool is locked")
    deleted_id = github.add_comment(number, "Reboot.")
    edited_id = github.add_comment(number, "Unlokc it.")
    create_issues(github, 3)
    store = create_store().sync_source()
    github.edit_comment(edited_id, "Unlock it.")
    assert store.sync_source().get_comment_texts("Spool is locked") == ["Reboot.", "Unlock it."]
    github.delete_comment(deleted_id)
    assert store.sync_source().get_comment_texts("Spool is locked") == ["Unlock it."]
    github.add_comment(number, "That worked.")
    assert store.sync_source().get_comment_texts("Spool is locked") == ["Unlock it.", "That worked."]


def test_deleted_and_transferred_issues_are_removed(github):
    create_issues(github, 3)
    store = create_store().sync_source()
    github.delete_issue(1)
    github.transfer_issue(2)
    assert store.sync_source().titles == ["Failure 2"]


def test_deletion_in_a_large_repository_is_detected_within_a_day(github, monkeypatch):
    create_issues(github, 1000, comment_count=0)
    store = create_store().sync_source()
    github.delete_issue(1)
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert len(store.sync_source().entries) == 999


def test_existing_issue_missing_from_the_list_response_is_kept(github):
    create_issues(github, 2)
    store = create_store().sync_source()
    github.intercept = lambda request: FakeResponse([]) if request.path.endswith("/issues") else None
    assert len(store.sync_source().entries) == 2


@pytest.mark.parametrize(
    "response",
    [FakeResponse({}, 500), FakeResponse({}, 404), FakeResponse({}, 401), FakeResponse(b"<html>Sign in")],
)
def test_failed_request_deletes_nothing(github, sleep_durations, response):
    create_issues(github, 2)
    store = create_store().sync_source()
    github.intercept = lambda request: response
    with pytest.raises(CasebookError):
        store.sync_source()
    assert len(store.entries) == 2


def test_label_and_state_filters_are_reapplied_to_edited_issues(github):
    unchanged, unlabelled, reopened = (
        github.create_issue(title, labels=["Bug"], state="closed") for title in "ABC"
    )
    labelled_later = github.create_issue("D", state="closed")
    github.add_comment(unchanged, "Fixed.")
    store = create_store(labels=("bug",), state="closed").sync_source()
    assert (store.titles, store.get_comment_texts("A")) == (["A", "B", "C"], ["Fixed."])
    github.edit_issue(unlabelled, labels=[])
    github.edit_issue(reopened, state="open")
    github.edit_issue(labelled_later, labels=[{"name": "bug"}])
    assert store.sync_source().titles == ["A", "D"]


def test_label_filter_avoids_reading_the_whole_repository(github):
    github.add_comment(github.create_issue("Known", labels=["known"]), "Do this.")
    create_issues(github, 600)
    store = create_store(labels=("known",)).sync_source().sync_source()
    assert store.titles == ["Known"]
    assert len(github.requests) <= 12


def test_sync_resumes_after_the_hourly_rate_limit(github):
    create_issues(github, 450, comment_count=2)
    store = create_store()
    github.remaining_requests = 8
    with pytest.raises(CasebookError, match=r"rate limit.*casebook sync"):
        store.sync_source()
    assert 200 <= len(store.entries) < 450
    github.remaining_requests = 20
    assert [len(entry.comments) for entry in store.sync_source().entries.values()] == [2] * 450


def test_secondary_rate_limits_and_server_errors_are_retried(github, sleep_durations):
    github.create_issue("A")
    secondary_limit = FakeResponse({"message": "You have exceeded a secondary rate limit"}, 403)
    github.intercept = build_interceptor(
        FakeResponse({}, 429, {"retry-after": 7}), secondary_limit, FakeResponse({}, 502)
    )
    assert create_store().sync_source().titles == ["A"]
    assert sleep_durations == [7, 120, 2]


def test_forbidden_response_is_not_retried_and_the_error_names_the_token_setting(github, sleep_durations):
    github.intercept = lambda request: FakeResponse({"message": "Resource not accessible"}, 403)
    with pytest.raises(CasebookError, match=r"Resource not accessible.*CASEBOOK_GITHUB_TOKEN"):
        create_store().sync_source()
    assert sleep_durations == []


@pytest.mark.parametrize(
    ("status", "header", "header_template"), [(302, "Location", "{}"), (200, "Link", '<{}>; rel="next"')]
)
def test_redirect_or_next_link_to_another_origin_is_not_followed(github, status, header, header_template):
    with JsonServer() as other_server:
        github.intercept = lambda request: FakeResponse(
            [], status, {header: header_template.format(other_server.url)}
        )
        with pytest.raises(CasebookError, match="not followed"):
            create_store().sync_source()
    assert other_server.requests == []


def test_token_is_sent_but_is_not_in_the_cursor_or_in_errors(github, monkeypatch):
    github.token = "token-a"
    github.create_issue("A")
    assert "token-a" not in create_store().sync_source().cursor
    monkeypatch.setenv("CASEBOOK_GITHUB_TOKEN", "token-a\nmore")
    with pytest.raises(CasebookError) as error:
        create_store().sync_source()
    assert "token-a" not in str(error.value)


@pytest.mark.parametrize(
    ("variable", "host", "is_trusted", "expected_url", "is_authenticated"),
    [
        ("GH_TOKEN", "github.com", True, "https://api.github.com", True),
        ("GITHUB_TOKEN", "git.example", True, "https://git.example/api/v3", False),
        ("CASEBOOK_GITHUB_TOKEN", "git.example", True, "https://git.example/api/v3", True),
        ("CASEBOOK_GITHUB_TOKEN", "git.example", False, "https://git.example/api/v3", False),
        ("CASEBOOK_GITHUB_TOKEN", "team.ghe.com", True, "https://api.team.ghe.com", True),
    ],
)
def test_each_token_variable_applies_only_to_its_hosts(
    monkeypatch, variable, host, is_trusted, expected_url, is_authenticated
):
    for name in ("CASEBOOK_GITHUB_API_URL", "CASEBOOK_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "token-a")
    with RepositoryClient(host, "tarnwick/tarnwick", TrackerSettings(), is_trusted) as repository:
        assert (repository.base_url, repository.is_authenticated) == (expected_url, is_authenticated)


def test_enterprise_server_uses_its_own_api_paths(github, monkeypatch):
    monkeypatch.setenv("CASEBOOK_GITHUB_API_URL", f"{github.url}/api/v3")
    github.create_issue("A")
    github.create_discussion("B", "How?", ["So."], answer_index=0)
    location = f"github:{github.url.removeprefix('http://')}/tarnwick/tarnwick"
    assert FakeStore(Source("tarnwick", location)).sync_source().titles == ["A", "B"]
    assert github.requests[-1].path == "/api/graphql"


def test_only_answered_discussions_are_stored(github):
    long_number = github.create_discussion(
        "Long", "How?", [f"Idea {index}" for index in range(120)], answer_index=110
    )
    github.create_discussion("Open", "How?", ["No idea."])
    short_numbers = [
        github.create_discussion(f"Short {index}", "How?", ["So."], answer_index=0) for index in range(25)
    ]
    store = create_store().sync_source()
    comments = store.entries[f"{github.html_url}/discussions/{long_number}"].comments
    assert (len(store.entries), len(comments)) == (26, 120)
    assert [comment.text for comment in comments if comment.accepted] == ["Idea 110"]
    github.discussions[long_number].update(answer=None, updatedAt=github.advance_clock())
    del github.discussions[short_numbers[0]]
    assert len(store.sync_source().entries) == 24


def test_unreadable_discussions_are_reported_and_kept(github):
    github.create_discussion("B", "How?", ["So."], answer_index=0)
    store = create_store().sync_source()
    forbidden_response = FakeResponse(
        {"data": None, "errors": [{"type": "FORBIDDEN", "message": "Not accessible"}]}
    )
    github.intercept = lambda request: forbidden_response if request.body else None
    github.create_issue("A")
    assert store.sync_source().titles == ["A", "B"]
    assert "Not accessible" in store.skipped[0].reason


def test_published_releases_are_stored_and_deleted_ones_are_removed(github):
    github.create_release("v1.2.0", "- Unlock stale spools (#7)")
    github.create_release("v1.3.0", "Unannounced", is_draft=True)
    store = create_store().sync_source()
    assert [entry.release.version for entry in store.entries.values()] == ["1.2.0"]
    github.releases.clear()
    assert store.sync_source().entries == {}


def test_thread_is_fetched_by_url(github):
    github.add_comment(github.create_issue("A"), "Do this.")
    github.create_issue("B", is_pull_request=True)
    thread = fetch_thread(f"{github.html_url}/issues/1#issuecomment-5", TrackerSettings())
    assert thread.comments[0].text == "Do this."
    for path, message in [
        ("issues/2", "pull request"),
        ("issues/9", "not visible"),
        ("wiki", "Not a GitHub"),
    ]:
        with pytest.raises(CasebookError, match=message):
            fetch_thread(f"{github.html_url}/{path}", TrackerSettings())


def test_webhook_accepts_only_a_valid_signature(github):
    body, headers = github.build_delivery("secret", "issues", {})
    signature = headers["X-Hub-Signature-256"]
    assert webhook.verify_signature("secret", body, signature)
    assert not webhook.verify_signature("secret", body + b" ", signature)
    assert not any(webhook.verify_signature("secret", body, invalid) for invalid in (None, "", "sha256=é"))
    _, headers = github.build_delivery("", "issues", {})
    assert not webhook.verify_signature("", body, headers["X-Hub-Signature-256"])


def test_webhook_event_matches_only_its_repository(github):
    assert webhook.is_event_for_source(Source("a", "github:Tarnwick/tarnwick"), github.build_event_payload(1))
    for location in ("github:tarnwick/other", "github:git.example/tarnwick/tarnwick", "/tarnwick/tarnwick"):
        assert not webhook.is_event_for_source(Source("a", location), github.build_event_payload(1))


def test_webhook_event_fetches_the_current_state_regardless_of_its_action(github):
    def deliver_event(event, payload):
        events = webhook.read_webhook_event(store.source, store.sync_state, event, payload, TrackerSettings())
        return store.apply_events(events).titles

    store = create_store()
    issue = github.create_issue("A")
    discussion = github.create_discussion("B", "How?", ["So."], answer_index=0)
    assert deliver_event("issues", github.build_event_payload(issue, "deleted")) == ["A"]
    assert deliver_event("discussion", github.build_event_payload(discussion, "answered")) == ["A", "B"]
    github.transfer_issue(issue)
    assert deliver_event("issue_comment", github.build_event_payload(issue, "created")) == ["B"]
    assert deliver_event("ping", {}) == ["B"]


def test_lost_access_is_not_treated_as_a_deletion(github, monkeypatch):
    github.create_issue("A")
    store = create_store().sync_source()
    github.token = "token-a"
    monkeypatch.delenv("CASEBOOK_GITHUB_TOKEN")
    with pytest.raises(CasebookError, match="CASEBOOK_GITHUB_TOKEN"):
        store.apply_events(
            webhook.read_webhook_event(
                store.source, store.sync_state, "issues", github.build_event_payload(1), TrackerSettings()
            )
        )
    assert store.titles == ["A"]
