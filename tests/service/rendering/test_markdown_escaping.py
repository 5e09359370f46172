"""Sanitizing the Markdown of an indexed entry."""

import pytest

from service.rendering.markdown_escaping import sanitize_markdown

BASE_URL = "https://tracker.example/a/b/issues/1"


@pytest.mark.parametrize(
    "text",
    [
        "Run `a | b` **now**, in *one* shell:\n\n```\nexport A=$B # <why>\n\n\tmake @all\n```",
        "1. First\n2. Second\n\n   ```\n   x\n   ```",
        "````\n```\nnested\n```\n````",
        "See <https://docs.example/a_b?c=d#e>",
    ],
)
def test_safe_markdown_and_code_are_unchanged(text):
    assert sanitize_markdown(text, BASE_URL) == text


def test_link_is_rendered_with_its_absolute_url():
    markdown = sanitize_markdown("[the guide](../wiki)", BASE_URL)
    assert markdown == "the guide (<https://tracker.example/a/b/wiki>)"


def test_deep_nesting_does_not_exceed_the_recursion_limit():
    nested_emphasis = "*" * 20_000 + "x" + "*" * 20_000
    nested_quote = "> " * 5_000 + "y"
    assert "x" in sanitize_markdown(f"{nested_emphasis}\n\n{nested_quote}", BASE_URL)
