"""Conversion of Markdown to Slack's mrkdwn."""

import pytest

from service.slack.mrkdwn import convert_markdown


@pytest.mark.parametrize(
    "markdown",
    ["```\nls\nrm -rf /tmp/cache\n```", "```\nrm -rf \\\n  /tmp/cache\n```", "Run `rm -rf /tmp/cache` now."],
)
def test_truncation_does_not_split_a_command(markdown):
    truncated_texts = [convert_markdown(markdown, max_chars)[0] for max_chars in range(1, 60)]
    assert all(("rm" in text) == ("/tmp/cache" in text) for text in truncated_texts)
    assert "rm" in truncated_texts[-1]


@pytest.mark.parametrize(
    ("markdown", "mrkdwn"),
    [
        ("Run:\n\n```sh\nmake  a && b\n  c\n```\nDone.", "Run:\n```\nmake  a &amp;&amp; b\n  c\n```\nDone."),
        ("1. Run:\n   ~~~\n   make\n   ~~~", "1. Run:\n```\nmake\n```"),
        ("See [the guide](https://docs.example/a).", "See the guide (<https://docs.example/a>)."),
        ("See https://docs.example/a.", "See <https://docs.example/a>."),
        ("Use `curl https://docs.example` **first**", "Use `curl https://docs.example` *first*"),
        ("Match src/**/tests/**", "Match src/**/tests/**"),
    ],
)
def test_markdown_is_converted_to_mrkdwn(markdown, mrkdwn):
    assert convert_markdown(markdown, 3000) == (mrkdwn, True)
