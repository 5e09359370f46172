"""The slash command, its dialog, the lookup shortcut and the buttons of an answer."""

import json
import re

import httpx2
import pytest

from indexer.models.scope import UNRESTRICTED_SCOPE
from service.models.principal import LOCAL_PRINCIPAL
from service.server.app import create_app
from tests.support.fakes.slack import COLLEAGUE, MEMBER
from tests.support.fakes.slack_limits import (
    find_disguised_links,
    find_links,
    find_mentions,
    get_visible_text,
    iter_objects,
)
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL, PUBLIC_ERROR, PUBLIC_URL, UNKNOWN_ERROR

pytestmark = pytest.mark.slow

SECRET_LINE = "\nconnecting with password=hunter2-Xy81 to db-host-17"


def get_button_labels(post):
    return [element["text"]["text"] for element in iter_objects(post.body) if element.get("type") == "button"]


def build_dialog_submission(slack, dialog, text=None, files=()):
    values = {"text": {"text": {"value": text}}, "log": {"log": {"files": files}}}
    view = {**dialog.body, "state": {"values": values}}
    return {"type": "view_submission", "user": {"id": MEMBER}, "team": {"id": "T1"}, "view": view}


def test_command_gets_an_ephemeral_answer_with_buttons(slack):
    post = slack.run_command(PRIVATE_ERROR)
    assert post.is_private
    assert all(
        expected_text in get_visible_text(post.body)
        for expected_text in ("Known problem", "ledgerctl release", "Retrying the")
    )
    assert get_button_labels(post) == [
        "This fixed it",
        "Didn't work",
        "Share to channel",
        "Ask a human",
        "Full answer",
    ]


def test_every_starter_case_has_the_same_match_and_citations_as_in_the_application(slack, application):
    cases = application.pipeline.knowledge_base.store.entries.get_page(UNRESTRICTED_SCOPE, 0, 1000)
    assert len(cases) > 50
    for case in cases:
        paste = "\n".join(case.entry.problems[0].symptoms[:1]).replace("<*>", "7") or case.entry.title
        body = slack.run_command(paste.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")).body
        answer = application.answer_message(paste, LOCAL_PRINCIPAL)
        steps = answer.matches[0].resolution.steps if answer.verdict != "unknown" else ()
        assert answer.matches[0].title[:100] in get_visible_text(body)
        assert all(
            url in get_visible_text(body)
            for url in (answer.matches[0].url, *(step.citation.url for step in steps))
        )
        assert find_mentions(body) == find_disguised_links(body) == []


def test_unknown_error_is_reported_as_unknown(slack):
    post = slack.run_command(UNKNOWN_ERROR)
    assert "Unknown" in post.body["text"]
    assert get_button_labels(post) == ["Issue report", "Ask a human", "Full answer"]


def test_paste_cannot_mention_users_or_expose_credentials(slack):
    body = slack.run_command("Error: &lt;!channel&gt; login failed, password=hunter2-Xy81").body
    assert "<!channel> login failed" in get_visible_text(body)
    assert find_mentions(body) == []
    assert "hunter2" not in json.dumps(body)


def test_help_returns_ephemeral_usage_text(slack):
    reply = slack.send_request(slack.build_command("Help")).json()
    assert "Look up this error" in get_visible_text(reply)
    assert reply.get("response_type") != "in_channel"


def test_command_without_text_opens_a_dialog_for_a_paste_or_a_file(slack):
    dialog = slack.run_command("")
    assert dialog.destination == "views.open"
    assert slack.send_request(build_dialog_submission(slack, dialog)).json()["response_action"] == "errors"
    (text_answer,) = slack.deliver_payloads(build_dialog_submission(slack, dialog, PRIVATE_ERROR))
    (file_answer,) = slack.deliver_payloads(
        build_dialog_submission(slack, dialog, files=[slack.add_file(PUBLIC_ERROR.encode("utf-16"))])
    )
    assert (find_links(text_answer.body)[0], find_links(file_answer.body)[0]) == (PRIVATE_URL, PUBLIC_URL)
    assert text_answer.is_private and file_answer.is_private


def test_lookup_shortcut_gets_an_ephemeral_answer_in_the_thread(slack):
    (post,) = slack.run_shortcut(
        "Look up this error", slack.add_message(PRIVATE_ERROR, COLLEAGUE, thread_ts="1690000000.000001")
    )
    assert post.is_private
    assert (post.body["thread_ts"], find_links(post.body)[0]) == ("1690000000.000001", PRIVATE_URL)


def test_fixed_button_records_a_vote(slack, application):
    (confirmation,) = slack.click_button(slack.run_command(PRIVATE_ERROR), "This fixed it")
    assert confirmation.is_private
    with application.pipeline.activity_database.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT helped FROM votes").all() == [(1,)]


def test_did_not_work_button_returns_the_next_remedy_once(slack):
    first = slack.run_command(PRIVATE_ERROR)
    (second,) = slack.click_button(first, "Didn't work")
    assert "Restart the coordinator pool." in get_visible_text(second.body)
    assert "ledgerctl" not in get_visible_text(second.body)
    assert "already" in slack.click_button(first, "Didn't work")[0].body["text"]


def test_share_button_posts_the_answer_without_the_paste(slack):
    (shared,) = slack.click_button(slack.run_command(PRIVATE_ERROR + SECRET_LINE), "Share to channel")
    assert not shared.is_private
    assert "ledgerctl release" in get_visible_text(shared.body)
    assert not re.search("shard 41|db-host-17|hunter2", json.dumps(shared.body))
    assert get_button_labels(shared) == ["This fixed it", "Full answer"]


def test_share_button_posts_the_displayed_remedy(slack):
    (second,) = slack.click_button(slack.run_command(PRIVATE_ERROR), "Didn't work")
    (shared,) = slack.click_button(second, "Share to channel")
    assert "Restart the coordinator pool." in get_visible_text(shared.body)
    assert "ledgerctl" not in get_visible_text(shared.body)


def test_ask_a_human_forwards_the_redacted_paste_and_the_tried_remedies(slack):
    (second,) = slack.click_button(slack.run_command(PRIVATE_ERROR + SECRET_LINE), "Didn't work")
    forwarded, confirmation = slack.click_button(second, "Ask a human")
    assert (forwarded.body["channel"], confirmation.is_private) == ("CHUMANS", True)
    assert all(
        expected_text in get_visible_text(forwarded.body)
        for expected_text in ("shard 41", "db-host-17", "Tried", "ledgerctl")
    )
    assert "hunter2" not in json.dumps(forwarded.body)
    assert find_mentions(forwarded.body) == [f"@{MEMBER}"]


def test_long_paste_is_forwarded_as_a_file(slack):
    log = "".join(f"step {word} of {'the long build ' * 20}\n" for word in "abcdefghijklmnop")
    forwarded, upload, _ = slack.click_button(
        slack.run_command(log + PRIVATE_ERROR + SECRET_LINE), "Ask a human"
    )
    uploaded_text = slack.files[upload.body["files"][0]["id"]].decode()
    assert "shard 41" in get_visible_text(forwarded.body)
    assert "step a of" in uploaded_text and "hunter2" not in uploaded_text


@pytest.mark.parametrize("label", ["Ask a human", "Didn't work"])
def test_only_the_owner_can_forward_or_continue_a_conversation(slack, label):
    (reply,) = slack.send_message(f"<@UBOT> {PRIVATE_ERROR}")
    (refusal,) = slack.click_button(reply, label, COLLEAGUE)
    assert refusal.is_private
    assert "Only the person who asked" in refusal.body["text"]


def test_issue_report_is_sent_to_the_user_by_direct_message(slack):
    upload, _ = slack.click_button(slack.run_command(UNKNOWN_ERROR + SECRET_LINE), "Issue report")
    report = slack.files[upload.body["files"][0]["id"]].decode()
    assert upload.body["channel_id"] == f"D{MEMBER}"
    assert "quokka" in report and "hunter2" not in report


def test_zero_retention_shows_every_remedy_at_once(slack, application):
    application.paste_retention_days = 0
    post = slack.run_command(PRIVATE_ERROR)
    assert "Restart the coordinator pool." in get_visible_text(
        post.body
    ) and "Didn't work" not in get_button_labels(post)
    assert "not kept" in get_visible_text(slack.click_button(post, "Ask a human")[0].body)


def test_full_answer_button_links_to_the_web_page(start_slack_app, application, serve_app):
    with serve_app(create_app(application)) as public_url:
        slack = start_slack_app(public_url=public_url)
        post = slack.run_command(PRIVATE_ERROR)
        (url,) = [element["url"] for element in iter_objects(post.body) if "url" in element]
        assert "Restart the coordinator pool." in httpx2.get(url).text
        assert slack.click_button(post, "Full answer") == []


def test_pinned_notice_is_shown(slack, application):
    application.corrections.pin_notice(PRIVATE_ERROR, "The coordinator is down until noon.", LOCAL_PRINCIPAL)
    assert "down until noon" in get_visible_text(slack.run_command(PRIVATE_ERROR).body)
