"""Conversion of Slack markup to Markdown."""

import pytest

from indexer.formats.slack.markup import convert_slack_to_markdown


@pytest.mark.parametrize(
    ("message", "markdown"),
    [
        (
            "Run ```a &amp;&amp; b &gt; <http://out.sh|out.sh>``` now",
            "Run\n\n```\na && b > out.sh\n```\n\nnow",
        ),
        (
            "*See* <https://a.example|this> in <#C1>, <!here>",
            "**See** [this](https://a.example) in #help, @here",
        ),
        ("`rm *a*` &amp;lt; <http://setup.py|setup.py>", "`rm *a*` &lt; setup.py"),
        ("&gt; Reboot\nDid not help", "> Reboot\n\nDid not help"),
    ],
)
def test_conversion_restores_the_typed_text(message, markdown):
    assert convert_slack_to_markdown(message, {"C1": "help"}) == markdown
