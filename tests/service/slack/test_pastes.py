"""Extraction of the pasted text from a Slack message."""

import pytest

from service.slack.pastes import decode_message_text, extract_message_text

THREAD_URL = "https://tracker.example/issues/7"


@pytest.mark.parametrize(
    ("message_text", "expected"),
    [
        ("line 1, in &lt;module&gt; a &amp;&amp; b", "line 1, in <module> a && b"),
        ("line 1, in <module>: Vec<T>", "line 1, in <module>: Vec<T>"),
        ("File “<http://setup.py|setup.py>”, can’t —force", 'File "setup.py", can\'t --force'),
        ("GET <https://host.example/a?b=1&amp;c=2> failed", "GET https://host.example/a?b=1&c=2 failed"),
        ("<mailto:git@host.example|git@host.example>: denied", "git@host.example: denied"),
        ("<@UBOT>: expected *int*, got ~x~", "expected *int*, got ~x~"),
    ],
)
def test_slack_markup_is_decoded(message_text, expected):
    assert decode_message_text(message_text) == expected


def test_attachments_are_extracted_but_link_previews_are_not():
    block = {"type": "section", "text": {"type": "mrkdwn", "text": "KeyError: x"}}
    attachments = [{"text": "exit 1"}, {"blocks": [block]}, {"from_url": THREAD_URL, "text": "A preview"}]
    assert (
        extract_message_text({"text": "Build failed", "attachments": attachments})
        == "Build failed\nexit 1\nKeyError: x"
    )
