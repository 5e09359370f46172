"""The GitHub webhook: signatures, index updates and comments on new issues.

Events are processed in the background. Tests close `server_exit_stack` to wait for that work to finish.
"""

import hashlib
import hmac
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest

from kb.errors import CasebookError
from service.github.comments import COMMENT_MARKER
from service.github.webhook import WEBHOOK_PATH
from tests.support.fakes.github import FakeGitHub
from tests.support.fakes.server import FakeResponse
from tests.support.http_server import ASK_PATH
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL, PUBLIC_ERROR, PUBLIC_URL, UNKNOWN_ERROR
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

WEBHOOK_SECRET = "a-webhook-secret"
REPOSITORY = "tarnwick/tarnwick"
DRY_RUN_SETTINGS = {"github_webhook_secret": WEBHOOK_SECRET, "github_comment_on": REPOSITORY}
LIVE_SETTINGS = DRY_RUN_SETTINGS | {"github_dry_run": "false"}


class CommentRecordingGitHub(FakeGitHub):
    """A fake GitHub that records the body of each attempt to comment in `posted_comments`.

    It answers those attempts with `queued_status_codes` in order, and then with 201.
    """

    def __init__(self):
        super().__init__(REPOSITORY)
        self.posted_comments = []
        self.queued_status_codes = []

    def handle_request(self, request):
        if request.body and request.path.endswith("/comments"):
            self.posted_comments.append(request.body["body"])
            status_code = self.queued_status_codes.pop(0) if self.queued_status_codes else 201
            return FakeResponse({}, status_code)
        return super().handle_request(request)

    def open_issue(self, error, **fields):
        """Create an issue that reports `error` now, override its `fields`, and return its number."""
        issue_number = self.create_issue(error, f"```\n{error}\n```")
        self.issues[issue_number].update({"created_at": datetime.now(UTC).isoformat()} | fields)
        return issue_number

    def deliver_event(self, server, issue_number, action="opened", event="issues", secret=WEBHOOK_SECRET):
        """Post an event about `issue_number` to `server`, signed with `secret`, and return the response."""
        body, headers = self.build_delivery(secret, event, self.build_event_payload(issue_number, action))
        return server.client.post(WEBHOOK_PATH, content=body, headers=headers)


@pytest.fixture
def github(monkeypatch):
    with CommentRecordingGitHub() as github:
        monkeypatch.setenv("CASEBOOK_GITHUB_API_URL", github.url)
        monkeypatch.setenv("CASEBOOK_GITHUB_TOKEN", "a-token")
        yield github


def post_signed_body(server, event, body):
    signature = "sha256=" + hmac.new(WEBHOOK_SECRET.encode(), body, hashlib.sha256).hexdigest()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
    return server.client.post(WEBHOOK_PATH, content=body, headers=headers)


def test_event_is_rejected_without_the_configured_secret(github, start_server, server_exit_stack):
    issue_number = github.open_issue(PUBLIC_ERROR)
    assert github.deliver_event(start_server(), issue_number, secret="").status_code == 403
    assert (
        github.deliver_event(start_server(**LIVE_SETTINGS), issue_number, secret="other").status_code == 401
    )
    server_exit_stack.close()
    assert github.requests == []


def test_enabling_comments_requires_a_webhook_secret(start_server):
    with pytest.raises(CasebookError, match="CASEBOOK_GITHUB_WEBHOOK_SECRET"):
        start_server(github_comment_on=REPOSITORY)


def test_events_are_acknowledged_during_a_sync_and_indexed_after_it(github, start_server, run_cli):
    server = start_server(github_webhook_secret=WEBHOOK_SECRET)
    run_cli("add", f"github:{REPOSITORY}")
    issue_number = github.open_issue(PUBLIC_ERROR)

    def fetch_entry():
        return server.client.get(
            "/api/v1/entries", params={"url": f"{github.html_url}/issues/{issue_number}"}
        )

    with server.knowledge_base.begin_write():
        assert github.deliver_event(server, issue_number).json() == {"refreshing": [REPOSITORY]}
    wait_until(lambda: fetch_entry().is_success, "the issue is indexed")

    github.add_comment(issue_number, "Run `spool unlock`.")
    github.deliver_event(server, issue_number, "created", "issue_comment")
    wait_until(lambda: fetch_entry().json()["comments"], "the comment is indexed")

    github.delete_issue(issue_number)
    github.deliver_event(server, issue_number, "deleted")
    wait_until(lambda: fetch_entry().status_code == 404, "the issue is removed from the index")
    assert github.posted_comments == []


def test_ping_and_form_payloads_are_accepted_and_a_malformed_one_is_rejected(
    github, start_server, server_exit_stack
):
    server = start_server(**LIVE_SETTINGS)
    payload = github.build_event_payload(github.open_issue(PUBLIC_ERROR), "opened")
    json_body, _ = github.build_delivery(WEBHOOK_SECRET, "issues", payload)
    form_body = urlencode({"payload": json_body}).encode()
    assert post_signed_body(server, "ping", b"{}").status_code == 202
    assert post_signed_body(server, "issues", form_body).status_code == 202
    assert post_signed_body(server, "issues", b"[]").status_code == 400
    server_exit_stack.close()
    assert len(github.posted_comments) == 1


def test_comments_default_to_a_dry_run(github, start_server, server_exit_stack, caplog):
    github.deliver_event(start_server(**DRY_RUN_SETTINGS), github.open_issue(PUBLIC_ERROR))
    server_exit_stack.close()
    assert github.posted_comments == []
    assert PUBLIC_URL in caplog.text


def test_redeliveries_to_two_replicas_post_one_comment(github, start_server, server_exit_stack):
    issue_number = github.open_issue(PUBLIC_ERROR)
    replicas = [start_server(**LIVE_SETTINGS), start_server(**LIVE_SETTINGS)]
    for server in replicas * 3:
        assert github.deliver_event(server, issue_number).status_code == 202
    server_exit_stack.close()
    (comment,) = github.posted_comments
    assert comment.startswith(COMMENT_MARKER)
    assert f"<{PUBLIC_URL}>" in comment


@pytest.mark.parametrize(("status_code", "expected_attempt_count"), [(502, 1), (403, 2)])
def test_comment_is_retried_only_after_a_definite_failure(
    github, start_server, server_exit_stack, status_code, expected_attempt_count
):
    issue_number = github.open_issue(PUBLIC_ERROR)
    github.queued_status_codes = [status_code]
    for _ in range(2):
        github.deliver_event(start_server(**LIVE_SETTINGS), issue_number)
        server_exit_stack.close()
    assert len(github.posted_comments) == expected_attempt_count


def test_only_a_new_open_issue_with_a_known_public_match_gets_a_comment(
    github, start_server, server_exit_stack
):
    server = start_server(**LIVE_SETTINGS)
    answered_number = github.open_issue(PUBLIC_ERROR)
    github.add_comment(answered_number, f"{COMMENT_MARKER}\nKnown problem")
    ineligible_numbers = [
        answered_number,
        github.open_issue(UNKNOWN_ERROR),
        github.open_issue(PRIVATE_ERROR),
        github.open_issue(PUBLIC_ERROR, state="closed"),
        github.open_issue(PUBLIC_ERROR, locked=True),
        github.open_issue(PUBLIC_ERROR, created_at="2025-01-01T00:00:00Z"),
    ]
    for issue_number in ineligible_numbers:
        github.deliver_event(server, issue_number)
    github.deliver_event(server, github.open_issue(PUBLIC_ERROR), "edited")
    eligible_number = github.open_issue(PUBLIC_ERROR)
    github.deliver_event(server, eligible_number)
    server_exit_stack.close()

    commented_numbers = [int(request.path.split("/")[-2]) for request in github.requests if request.body]
    assert commented_numbers == [eligible_number]


def test_indexed_issue_does_not_match_itself(github, start_server, server_exit_stack, run_cli):
    error = "SpoolLockError: spool directory is locked by a stale worker"
    server = start_server(**LIVE_SETTINGS)
    issue_number = github.open_issue(error)
    run_cli("add", "--public", f"github:{REPOSITORY}")
    assert server.client.post(ASK_PATH, content=f"{error}\n\n```\n{error}\n```").json()["verdict"] == "known"
    github.deliver_event(server, issue_number)
    server_exit_stack.close()
    assert github.posted_comments == []


def test_indexed_issue_gets_a_comment_with_another_match(github, start_server, server_exit_stack, run_cli):
    server = start_server(**LIVE_SETTINGS)
    issue_number = github.open_issue(PUBLIC_ERROR)
    run_cli("add", "--public", f"github:{REPOSITORY}")
    github.deliver_event(server, issue_number)
    server_exit_stack.close()
    (comment,) = github.posted_comments
    assert PUBLIC_URL in comment
    assert github.html_url not in comment


def test_comment_escapes_mentions_and_omits_steps_with_a_caution(
    github, start_server, server_exit_stack, run_cli, private_source_directory
):
    server = start_server(**LIVE_SETTINGS)
    run_cli("add", "--public", private_source_directory)
    github.deliver_event(server, github.open_issue(PRIVATE_ERROR))
    server_exit_stack.close()
    (comment,) = github.posted_comments
    for expected_text in (PRIVATE_URL, "ledgerctl release", "`@maintainer-a`", "left out"):
        assert expected_text in comment
    assert "rm -rf" not in comment
