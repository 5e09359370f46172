"""Rendering an answer as Markdown."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kb.entries import Citation, Quote, Resolution, Step
from service.models.answer import Answer, Error, ErrorLine, Match, Notice
from service.rendering.markdown import (
    MAX_MARKDOWN_CHARS,
    TRUNCATION_MESSAGE,
    render_answer_markdown,
    render_unsolicited_markdown,
)

ENTRY_URL = "https://tracker.example/a/b/issues/1"
GFM_PARSER = MarkdownIt("gfm-like")
REFERENCE_FRAGMENTS = [
    "@user-a",
    "@org/team",
    "&#64;user-a",
    "\\@user-a",
    "#12",
    "GH-12",
    "a/b#1",
    "&#10;",
    "&#13;",
    "&#96;",
]
HTML_AND_LINK_FRAGMENTS = [
    "<img src=x>",
    "</details>",
    "<!--",
    "![a](https://x.example/a.png)",
    "![",
    "[",
    "]",
    "](",
    ")",
    "[a]: b",
    "[https://good.example](https://x.example)",
    "[a](javascript:b)",
    "https://x.example/",
    "www.x.example",
    "<a@b.example>",
]
MARKUP_FRAGMENTS = [
    "`",
    "``",
    "```",
    "```mermaid",
    "~~~",
    "*",
    "**",
    "_",
    "\\",
    "|",
    "-|-",
    "# ",
    "> ",
    "- ",
    "1. ",
    "===",
]
CONTROL_AND_TEXT_FRAGMENTS = [
    "::error::a",
    "##[error]a",
    "\n",
    "\n\n",
    "\r",
    "\u2028",
    "\x1b[2J",
    " ",
    "    ",
    "\t",
    "a",
]
ALL_FRAGMENTS = REFERENCE_FRAGMENTS + HTML_AND_LINK_FRAGMENTS + MARKUP_FRAGMENTS + CONTROL_AND_TEXT_FRAGMENTS


def build_answer(text, steps=None, url=ENTRY_URL):
    """Return an answer that has `text` in every field that contains untrusted text."""
    citation = Citation(url, text, "maintainer", "2026-01-01")
    steps = steps or (Step(text, citation, text), Step(text, citation))
    resolution = Resolution("confirmed", steps, did_not_work=(Quote(text, citation),))
    match = Match("id", "thread", "s", text, url, 0.9, (), Quote(text, citation), resolution, (text,), ())
    error = Error((ErrorLine(1, text),), {})
    return Answer("known", 0.9, error, text, (match,), "id", reply=text, notices=(Notice(1, text, ""),))


def assert_inline_tokens_are_safe(tokens):
    """Assert that `tokens` have no HTML, image, mention or issue reference, and only HTTPS autolinks."""
    is_link_text = False
    for token in tokens:
        assert token.type not in ("html_inline", "image")
        if token.type == "link_open":
            assert token.markup == "autolink"
            assert token.attrs["href"].startswith("https://")
        elif token.type == "text" and not is_link_text:
            assert not re.search(r"@|#\d|GH-\d", token.content)
        is_link_text = token.type == "link_open"


@pytest.mark.slow
@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(ALL_FRAGMENTS), max_size=12).map("".join))
def test_untrusted_text_cannot_inject_markup(text):
    markdown = render_answer_markdown(build_answer(text))
    blocks = GFM_PARSER.parse(markdown + "\nsentinel")

    # The sentinel is a top-level paragraph only if the answer leaves no block open.
    paragraph_open, paragraph_content, _paragraph_close = blocks[-3:]
    assert paragraph_content.content == "sentinel"
    assert paragraph_open.level == 0
    assert sum(token.type == "heading_open" for token in blocks) == 2
    for token in blocks:
        assert token.type not in ("html_block", "table_open")
        assert "mer" not in token.info, "GitHub renders a `mermaid` code block as a diagram"
        assert_inline_tokens_are_safe(token.children or ())
    assert not re.search(r"^\s*::|##\[|\x1b|\r", markdown, re.MULTILINE)


def test_unsolicited_answer_omits_steps_with_a_caution_and_file_urls():
    file_url = "file:///srv/cases/a.md"
    steps = (Step("Wipe it.", Citation(file_url), "Deletes data."), Step("Start again.", Citation(file_url)))
    answer = build_answer("Run `sudo rm -rf /var/lib/ledger`", steps, file_url)
    answer = replace(answer, notices=(), matches=(replace(answer.matches[0], title="Lease", notes=()),))

    full_markdown = render_answer_markdown(answer)
    unsolicited_markdown = render_unsolicited_markdown(answer)
    assert "Deletes data." in full_markdown
    for unsafe_text in ("Wipe it.", file_url, "rm -rf"):
        assert unsafe_text in full_markdown
        assert unsafe_text not in unsolicited_markdown
    assert "1. A step that needs care" in unsolicited_markdown
    assert "2. Start again." in unsolicited_markdown


def test_long_answer_is_truncated_and_keeps_its_url():
    long_step = Step("```\n" + "line\n" * 20_000, Citation(ENTRY_URL))
    markdown = render_answer_markdown(build_answer("a", [long_step]))
    assert len(markdown) < MAX_MARKDOWN_CHARS
    assert ENTRY_URL in markdown
    assert markdown.endswith(f"{TRUNCATION_MESSAGE}\n")
