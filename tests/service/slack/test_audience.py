"""The sources that a Slack reply may use, given who can read it."""

import json
from dataclasses import replace

import pytest

from service.models.principal import LOCAL_PRINCIPAL
from tests.support.fakes.slack import BOT, EXTERNAL_USER, GUEST, MEMBER, TEAM
from tests.support.fakes.slack_limits import find_links, get_visible_text
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL, PUBLIC_ERROR, PUBLIC_URL

pytestmark = pytest.mark.slow


def has_private_content(*posts):
    """Return whether any of `posts` contains text from the private case."""
    serialized_posts = json.dumps([post.body for post in posts])
    return any(
        marker in serialized_posts for marker in (PRIVATE_URL, "ledgerctl", "stale lease", "coordinator pool")
    )


@pytest.mark.parametrize(
    ("user", "channel"),
    [(GUEST, "CGUESTS"), (EXTERNAL_USER, "CSTAFF"), (MEMBER, "CSHARED"), ("UWHO", "CSTAFF")],
)
def test_guests_and_shared_channels_get_only_public_sources(slack, user, channel):
    post = slack.run_command(PRIVATE_ERROR, user=user, channel=channel)
    assert not has_private_content(post)
    assert "Public sources only" in get_visible_text(post.body)
    assert PUBLIC_URL in find_links(slack.run_command(PUBLIC_ERROR, user=user, channel=channel).body)


@pytest.mark.parametrize("channel", ["CGUESTS", "CPRIVATE"])
def test_member_gets_private_sources_in_an_ephemeral_reply(slack, channel):
    assert has_private_content(slack.run_command(PRIVATE_ERROR, channel=channel))


@pytest.mark.parametrize("channel", ["CGUESTS", "CSHARED"])
def test_reply_visible_to_external_users_uses_only_public_sources(start_slack_app, channel):
    slack = start_slack_app(help_channels=channel)
    assert not has_private_content(*slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}", channel=channel))
    assert slack.send_message(PRIVATE_ERROR, channel=channel) == []
    assert len(slack.send_message(PUBLIC_ERROR, channel=channel)) == 1


def test_direct_message_from_a_guest_uses_only_public_sources(slack):
    (post,) = slack.send_message(PRIVATE_ERROR, user=GUEST, channel=f"D{GUEST}")
    assert not has_private_content(post)


@pytest.mark.parametrize("channel", ["CGUESTS", "CPRIVATE"])
def test_private_answer_cannot_be_shared_where_external_users_may_read(slack, channel):
    (refusal,) = slack.click_button(
        slack.run_command(PRIVATE_ERROR, channel=channel), "Share to channel", channel=channel
    )
    assert refusal.is_private and "not shared" in refusal.body["text"]
    (shared,) = slack.click_button(
        slack.run_command(PUBLIC_ERROR, channel=channel), "Share to channel", channel=channel
    )
    assert not shared.is_private and not has_private_content(shared)


def test_guest_joining_a_channel_restricts_an_existing_thread(slack):
    (first,) = slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}")
    slack.users["UNEW"] = {"team_id": TEAM, "is_ultra_restricted": True}
    slack.channels["CSTAFF"]["members"].append("UNEW")
    (second,) = slack.send_message("that didn't work", thread_ts=first.body["thread_ts"])
    assert has_private_content(first) and not has_private_content(second)


def test_tried_remedies_are_not_forwarded_to_a_channel_with_guests(start_slack_app):
    slack = start_slack_app(human_channel="CGUESTS")
    (second,) = slack.click_button(slack.run_command(PRIVATE_ERROR), "Didn't work")
    forwarded, _ = slack.click_button(second, "Ask a human")
    assert "shard 41" in get_visible_text(forwarded.body) and not has_private_content(forwarded)


def test_internal_notice_is_shown_only_to_members(slack, application):
    application.corrections.pin_notice(PUBLIC_ERROR, "Our fleet is affected.", LOCAL_PRINCIPAL, internal=True)
    assert "Our fleet" in get_visible_text(slack.run_command(PUBLIC_ERROR).body)
    assert "Our fleet" not in get_visible_text(slack.run_command(PUBLIC_ERROR, user=GUEST).body)


def test_missing_oauth_scope_restricts_the_sources_and_is_reported(slack):
    slack.scopes.remove("users:read")
    post = slack.run_command(PRIVATE_ERROR)
    assert not has_private_content(post) and "missing_scope" in get_visible_text(post.body)


def test_without_a_bot_token_only_public_sources_are_used(start_slack_app):
    slack = start_slack_app(bot_token="")
    assert PUBLIC_URL in find_links(slack.run_command(PUBLIC_ERROR).body)
    post = slack.run_command(PRIVATE_ERROR)
    assert not has_private_content(post) and "CASEBOOK_SLACK_NO_GUESTS" in get_visible_text(post.body)
    assert not any(path.startswith("/api") for path in slack.request_paths)


def test_without_a_bot_token_the_log_and_the_reply_report_excluded_sources(
    start_slack_app, application, caplog
):
    sources = application.pipeline.knowledge_base.store.sources
    sources.register_source(replace(sources.get_source("neuron").source, public=False))
    slack = start_slack_app(bot_token="")
    assert "internal" in caplog.text and "CASEBOOK_SLACK_BOT_TOKEN" in caplog.text
    preamble, verdict, _ = get_visible_text(slack.run_command(PRIVATE_ERROR).body).partition("Unknown")
    assert verdict and "Private sources were left out" in preamble and "CASEBOOK_SLACK_BOT_TOKEN" in preamble


@pytest.mark.parametrize("settings", [{}, {"bot_token": "", "no_guests": "true"}])
def test_no_warning_is_logged_when_members_can_read_every_source(start_slack_app, caplog, settings):
    start_slack_app(**settings)
    assert "left out" not in caplog.text


def test_no_guests_setting_enables_private_sources(start_slack_app):
    assert has_private_content(start_slack_app(bot_token="", no_guests="true").run_command(PRIVATE_ERROR))


def test_guest_status_from_slack_overrides_the_no_guests_setting(start_slack_app):
    assert not has_private_content(start_slack_app(no_guests="true").run_command(PRIVATE_ERROR, user=GUEST))
