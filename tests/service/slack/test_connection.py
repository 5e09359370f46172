"""Request verification, queueing, retries, Socket Mode and settings."""

import json
import logging
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from kb.errors import CasebookError
from service.application import Application
from service.slack import add_slack, task_queue
from service.slack.api import SlackApi
from service.slack.manifest import EVENTS_PATH
from service.slack.settings import SlackSettings
from tests.support.fakes.server import JsonServer
from tests.support.fakes.slack import APP_TOKEN, BOT, MEMBER
from tests.support.fakes.slack_limits import find_links
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def unblock_event(monkeypatch):
    """An event on which `Application.answer_message` blocks until it is set."""
    unblocked = threading.Event()
    answer_message = Application.answer_message

    def answer_when_unblocked(*arguments, **options):
        assert unblocked.wait(60), "unblock_event was not set within 60 s"
        return answer_message(*arguments, **options)

    monkeypatch.setattr(Application, "answer_message", answer_when_unblocked)
    return unblocked


@pytest.mark.parametrize(
    "signature_options", [{"secret": "wrong"}, {"age_seconds": 301}, {"age_seconds": -310}]
)
def test_invalid_or_expired_signature_is_rejected(slack, signature_options):
    assert slack.send_request(slack.build_command(PRIVATE_ERROR), **signature_options).status_code == 401
    assert slack.task_events == []


def test_unsigned_or_oversized_request_is_rejected(slack):
    assert slack.client.post(EVENTS_PATH, content=b"{\xff").status_code == 401
    assert slack.client.post(EVENTS_PATH, content=b"x" * ((4 << 20) + 1)).status_code == 413


def test_url_verification_and_ssl_check_are_answered(slack):
    assert slack.send_request({"type": "url_verification", "challenge": "abc"}).json() == {"challenge": "abc"}
    assert slack.send_request({"ssl_check": "1", "token": "unused"}).status_code == 200


def test_commands_are_acknowledged_first_and_all_answered_before_shutdown(slack, unblock_event):
    commands = [slack.build_command(PRIVATE_ERROR) for _ in range(50)]
    assert [slack.send_request(command).status_code for command in commands] == [200] * 50
    assert slack.posts == []
    unblock_event.set()
    slack.stop_apps()
    assert sorted(post.destination for post in slack.posts) == sorted(
        command["response_url"] for command in commands
    )
    assert all(PRIVATE_URL in find_links(post.body) for post in slack.posts)


def test_full_queue_rejects_requests_immediately(start_slack_app, unblock_event, monkeypatch):
    monkeypatch.setattr(task_queue, "MAX_PENDING_TASKS", 1)
    slack = start_slack_app()
    slack.send_request(slack.build_command(PRIVATE_ERROR))
    assert "Try again" in slack.send_request(slack.build_command(PRIVATE_ERROR)).json()["text"]
    assert (
        slack.send_request(slack.build_event(slack.add_message(f"<@{BOT}> {PRIVATE_ERROR}"))).status_code
        == 503
    )
    unblock_event.set()


def test_retried_request_is_answered_once_across_replicas(start_slack_app):
    slack = start_slack_app()
    requests = (
        slack.build_command(PRIVATE_ERROR),
        slack.build_event(slack.add_message(f"<@{BOT}> {PRIVATE_ERROR}")),
    )
    assert len(slack.deliver_payloads(*requests, *requests)) == 2
    assert start_slack_app().deliver_payloads(*requests) == []


def test_each_request_is_answered_once_while_database_writes_fail(slack, application):
    earlier_command = slack.build_command(PRIVATE_ERROR)
    slack.deliver_payloads(earlier_command)

    @event.listens_for(application.pipeline.activity_database.engine, "before_cursor_execute")
    def fail_writes(connection, cursor, statement, *_):
        if not statement.startswith("SELECT"):
            raise OperationalError(statement, None, OSError("database or disk is full"))

    command = slack.build_command(PRIVATE_ERROR)
    posts = [
        *slack.deliver_payloads(earlier_command, command, command),
        *slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}"),
    ]
    assert [find_links(post.body)[0] for post in posts] == [PRIVATE_URL] * 2


def test_internal_error_is_reported_to_the_user(slack, monkeypatch):
    monkeypatch.setattr(Application, "answer_message", lambda *_, **__: 1 / 0)
    for post in (slack.run_command(PRIVATE_ERROR), *slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}")):
        assert post.is_private and "Casebook failed" in post.body["text"]
    assert len(slack.posts) == 2


def test_rate_limited_request_is_retried(slack):
    slack.injected_responses += [
        ("/api/chat.postMessage", Response(status_code=429, headers={"Retry-After": "0"}))
    ] * 2
    (post,) = slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}")
    assert not post.is_private and slack.injected_responses == []


def test_expired_response_url_falls_back_to_a_direct_message(slack):
    slack.injected_responses.append(("/hooks", Response("expired_url", 404)))
    post = slack.run_command(PRIVATE_ERROR)
    assert (post.body["channel"], find_links(post.body)[0]) == (f"D{MEMBER}", PRIVATE_URL)


def test_no_request_is_sent_to_a_non_slack_host(slack):
    with JsonServer() as other_server:
        refusal = slack.send_request(
            {**slack.build_command(PRIVATE_ERROR), "response_url": other_server.url}
        ).json()
        assert "only to Slack's own hosts" in refusal["text"]
        slack.injected_responses.append(("/files", RedirectResponse(other_server.url)))
        for file in (
            slack.add_file(b"x"),
            {**slack.add_file(b"x"), "url_private_download": other_server.url},
        ):
            (post,) = slack.send_message("", channel=f"D{MEMBER}", files=[file])
            assert "not one of Slack's hosts" in post.body["text"]
        slack.injected_responses += [
            (path, RedirectResponse(other_server.url)) for path in ("/hooks", "/api/users.info")
        ]
        slack.run_command(PRIVATE_ERROR, user=BOT)
        assert slack.injected_responses == other_server.requests == []


@pytest.mark.parametrize(
    ("url", "is_slack"),
    [
        ("https://hooks.slack.com/commands/1", True),
        ("https://files.slack-gov.com/f", True),
        ("http://hooks.slack.com/commands/1", False),
        ("https://hooks.slack.com.evil.example/", False),
        ("https://hooks.slack.com@evil.example/", False),
        ("https://notslack.com/", False),
        ("https://[", False),
    ],
)
def test_only_https_urls_on_slack_hosts_are_accepted(url, is_slack):
    with closing(SlackApi(SlackSettings())) as api:
        assert api.is_slack_url(url) is is_slack


def test_paste_is_not_logged(slack, caplog):
    caplog.set_level(logging.DEBUG)
    command = slack.build_command("Error: password=hunter2-Xy81")
    slack.send_request(command, secret="wrong")
    assert len(slack.deliver_payloads(command)) == 1
    assert "hunter2" not in caplog.text


def test_socket_mode_needs_no_public_url_or_signing_secret(start_slack_app):
    slack = start_slack_app(signing_secret="", app_token=APP_TOKEN)
    slack.envelopes += [
        {"type": "slash_commands", "envelope_id": "1", "payload": slack.build_command(PRIVATE_ERROR)},
        {
            "type": "events_api",
            "envelope_id": "2",
            "payload": slack.build_event(slack.add_message(f"<@{BOT}> {PRIVATE_ERROR}")),
        },
    ]
    wait_until(lambda: len(slack.posts) == len(slack.acknowledgements) == 2, "both envelopes are answered")
    assert [find_links(post.body)[0] for post in slack.posts] == [PRIVATE_URL] * 2
    assert slack.send_request(slack.build_command(PRIVATE_ERROR), secret="").status_code == 404


def test_invalid_app_token_is_logged_and_http_requests_still_work(start_slack_app, caplog):
    slack = start_slack_app(app_token="xapp-wrong")
    wait_until(lambda: "check CASEBOOK_SLACK_APP_TOKEN" in caplog.text, "the token error is logged")
    assert PRIVATE_URL in find_links(slack.run_command(PRIVATE_ERROR).body)


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("HELP_CHANNELS", "#help", "not a channel ID"),
        ("HUMAN_CHANNEL", "C123", "CASEBOOK_SLACK_BOT_TOKEN"),
        ("BOT_TOKEN", "xoxb-1", "CASEBOOK_SLACK_APP_TOKEN"),
    ],
)
def test_invalid_setting_raises_an_error_with_a_remedy(starter_pipeline, monkeypatch, name, value, remedy):
    monkeypatch.setenv(f"CASEBOOK_SLACK_{name}", value)
    with pytest.raises(CasebookError, match=remedy):
        add_slack(FastAPI(), Application(starter_pipeline))


def test_without_settings_no_route_is_added_and_bolt_is_not_imported(starter_pipeline):
    app = FastAPI()
    with add_slack(app, Application(starter_pipeline)):
        assert EVENTS_PATH not in [route.path for route in app.routes]
    script = "import sys, service.slack; sys.exit('slack_bolt' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_manifest_uses_socket_mode_unless_a_url_is_given(run_cli):
    socket_manifest = json.loads(run_cli("slack", "manifest").stdout)
    assert socket_manifest["settings"]["socket_mode_enabled"] and "url" not in json.dumps(socket_manifest)
    http_manifest = json.loads(run_cli("slack", "manifest", "--url", "https://casebook.example/").stdout)
    assert not http_manifest["settings"]["socket_mode_enabled"]
    assert json.dumps(http_manifest).count('"https://casebook.example/slack/events"') == 3
    assert run_cli("slack", "manifest", "--url", "http://casebook.example").exit_code == 2
