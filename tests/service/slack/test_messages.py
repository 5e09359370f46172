"""Mentions, direct messages, help channels and case drafts."""

import json

import pytest

from kb.paste import MAX_PASTE_BYTES
from service.models.principal import LOCAL_PRINCIPAL
from service.rendering.unsafe_step_filter import UNSAFE_STEP_PLACEHOLDER
from tests.support.fakes.slack import BOT, COLLEAGUE, MEMBER
from tests.support.fakes.slack_limits import find_links, get_visible_text
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL, UNKNOWN_ERROR

pytestmark = pytest.mark.slow

DIRECT_CHANNEL = f"D{MEMBER}"


def test_mention_is_answered_once_in_its_thread(slack):
    (post,) = slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}")
    assert not post.is_private
    assert (post.body["thread_ts"], find_links(post.body)[0]) == (slack.messages[0]["ts"], PRIVATE_URL)


def test_follow_up_in_a_direct_message_thread_returns_the_next_remedy(slack):
    (first,) = slack.send_message(PRIVATE_ERROR, channel=DIRECT_CHANNEL)
    (second,) = slack.send_message(
        "that didn’t work", channel=DIRECT_CHANNEL, thread_ts=first.body["thread_ts"]
    )
    assert "Restart the coordinator pool." in get_visible_text(second.body)


def test_follow_up_needs_no_mention_until_another_user_joins_the_thread(slack):
    thread_ts = slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}")[0].body["thread_ts"]
    (second,) = slack.send_message("that didn't work", thread_ts=thread_ts)
    assert "Restart the coordinator pool." in get_visible_text(second.body)
    assert slack.send_message("Which shard?", user=COLLEAGUE, thread_ts=thread_ts) == []
    assert slack.send_message("Number 41", thread_ts=thread_ts) == []


def test_thanks_does_not_repeat_the_answer(slack):
    thread_ts = slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}")[0].body["thread_ts"]
    (reply,) = slack.send_message("thanks!", thread_ts=thread_ts)
    assert get_visible_text(reply.body) == "You are welcome."


def test_thread_with_a_deleted_conversation_starts_a_new_one(slack, application):
    thread_ts = slack.send_message(UNKNOWN_ERROR, channel=DIRECT_CHANNEL)[0].body["thread_ts"]
    application.delete_pastes(LOCAL_PRINCIPAL)
    assert PRIVATE_URL in find_links(
        slack.send_message(PRIVATE_ERROR, channel=DIRECT_CHANNEL, thread_ts=thread_ts)[0].body
    )


def test_mention_without_text_looks_up_the_first_message_of_the_thread(slack):
    (post,) = slack.send_message(f"<@{BOT}>", thread_ts=slack.add_message(PRIVATE_ERROR, COLLEAGUE)["ts"])
    assert PRIVATE_URL in find_links(post.body)


def test_attached_log_is_used_as_the_paste(slack):
    log = slack.add_file(("step ok\n" * 5000 + PRIVATE_ERROR).encode())
    files = [{"id": log["id"], "file_access": "check_file_info"}, slack.add_file(b"\x89PNG", "image/png")]
    (post,) = slack.send_message("any idea?", channel=DIRECT_CHANNEL, subtype="file_share", files=files)
    assert PRIVATE_URL in find_links(post.body)


def test_unreadable_file_gets_an_error_message(slack):
    def get_reply_text(file):
        return slack.send_message("", channel=DIRECT_CHANNEL, subtype="file_share", files=[file])[0].body[
            "text"
        ]

    assert "only text" in get_reply_text(slack.add_file(b"\x89PNG", "image/png"))
    assert "over 32 MiB" in get_reply_text(slack.add_file(b"x" * (MAX_PASTE_BYTES + 1)))
    slack.scopes.remove("files:read")
    assert "files:read" in get_reply_text(slack.add_file(PRIVATE_ERROR.encode()))


def test_bot_messages_edits_and_other_channels_are_ignored(slack):
    assert slack.send_message(PRIVATE_ERROR, channel=DIRECT_CHANNEL, bot_id="B1") == []
    assert slack.send_message(PRIVATE_ERROR, channel=DIRECT_CHANNEL, subtype="message_changed") == []
    assert slack.send_message(PRIVATE_ERROR, channel="CSTAFF") == []


def test_help_channel_gets_one_reply_without_unsafe_steps(slack):
    (post,) = slack.send_message(PRIVATE_ERROR, channel="CHELP")
    assert "ledgerctl release" in get_visible_text(post.body) and UNSAFE_STEP_PLACEHOLDER in get_visible_text(
        post.body
    )
    assert "rm -rf" not in json.dumps(post.body)
    assert slack.send_message(PRIVATE_ERROR, channel="CHELP", thread_ts=post.body["thread_ts"]) == []


def test_mention_in_a_help_channel_gets_one_complete_answer(slack):
    (post,) = slack.send_message(f"<@{BOT}> {PRIVATE_ERROR}", channel="CHELP")
    assert "Caution" in get_visible_text(post.body) and "rm -rf" in get_visible_text(post.body)


def test_unmatched_help_channel_message_is_neither_answered_nor_stored(slack, application):
    for text in (UNKNOWN_ERROR, "Lunch at noon, anyone?", ""):
        assert slack.send_message(text, channel="CHELP") == []
    assert application.list_recent_turns(LOCAL_PRINCIPAL, all_principals=True) == []


def test_shadow_mode_posts_only_to_the_shadow_channel(start_slack_app):
    slack = start_slack_app(help_channels="CHELP, CSTAFF", shadow_channel="CSHADOW")
    (post,) = slack.send_message(PRIVATE_ERROR, channel="CHELP")
    assert post.body["channel"] == "CSHADOW"
    assert find_links(post.body)[0].startswith("https://team.slack.example/archives/CHELP/p1700")
    assert "ledgerctl" in get_visible_text(post.body) and "shard 41" not in get_visible_text(post.body)


def test_solved_thread_is_drafted_as_a_case_for_the_requester(slack):
    log = slack.add_file(b"SpoolError: cannot lock &queue, password=hunter2-Xy81")
    thread_ts = slack.add_message("Printing is broken for me", files=[log])["ts"]
    slack.add_message("Looking.", COLLEAGUE, thread_ts=thread_ts)
    slack.add_message(
        "Run `spoolctl unlock &amp;&amp; spoolctl start` and try again.", COLLEAGUE, thread_ts=thread_ts
    )
    upload, confirmation = slack.run_shortcut(
        "Save as case", slack.add_message("That fixed it, thanks!", thread_ts=thread_ts)
    )
    draft = slack.files[upload.body["files"][0]["id"]].decode()
    assert (upload.body["channel_id"], confirmation.is_private) == (DIRECT_CHANNEL, True)
    assert "status: confirmed" in draft and "hunter2" not in draft
    assert "SpoolError: cannot lock" in draft.partition("## Symptom")[2]
    assert "spoolctl unlock && spoolctl start" in draft.partition("## Resolution")[2]
    assert "https://team.slack.example/archives/CSTAFF/" in draft


def test_unsolved_thread_is_not_drafted(slack):
    message = slack.add_message(UNKNOWN_ERROR)
    assert "no replies" in slack.run_shortcut("Save as case", message)[0].body["text"]
    slack.add_message("Same here.", COLLEAGUE, thread_ts=message["ts"])
    assert "no fix" in slack.run_shortcut("Save as case", message)[0].body["text"]
