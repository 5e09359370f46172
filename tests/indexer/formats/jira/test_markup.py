"""Conversion of Jira wiki markup and Atlassian Document Format (ADF) to Markdown."""

import pytest

from indexer.formats.jira.adf import convert_adf_to_markdown
from indexer.formats.jira.wiki_markup import MARKUP_RULES, convert_jira_to_markdown
from kb.errors import CasebookError


def build_node(node_type, *content, **attributes):
    return {"type": node_type, "content": list(content), "attrs": attributes}


def build_text_node(text, *marks):
    return {"type": "text", "text": text, "marks": [{"type": mark} for mark in marks]}


@pytest.mark.parametrize("rule", MARKUP_RULES, ids=lambda rule: rule.example)
def test_each_rule_converts_its_example(rule):
    assert convert_jira_to_markdown(rule.example) == rule.expected


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("Run{code:title=a.sh|lang=Bash}# *a* {{b}}{code}now", "Run\n\n```bash\n# *a* {{b}}\n```\n\nnow"),
        ("{noformat}\r\n  never closed ```", "````\n  never closed ```\n````"),
        ("{quote}Try{code}a{code}{quote}No.", "> Try\n\n> ```\n> a\n> ```\n\nNo."),
        ("Set {{*a*=${B}}} first", "Set `*a*=${B}` first"),
        ("{html}<p>Run\n<code>a &lt; b</code></p><pre>x\n y</pre>{html}", "Run `a < b`\n\n```\nx\n y\n```"),
        (r"[ERROR] ls -l -a- C:\dir\*.o ${code} [a|b]", r"[ERROR] ls -l -a- C:\dir\*.o ${code} [a|b]"),
    ],
)
def test_wiki_markup_conversion_preserves_commands_and_output(markup, markdown):
    assert convert_jira_to_markdown(markup) == markdown


def test_adf_conversion_preserves_code_lists_and_strikethrough():
    step = build_node(
        "listItem",
        build_node("paragraph", build_text_node("Run "), build_text_node("a", "code")),
        build_node("codeBlock", build_text_node("b\nc")),
    )
    paragraph = build_node(
        "paragraph", build_node("mention", text="@reporter-a"), build_text_node(" reboot", "strike")
    )
    assert convert_adf_to_markdown(
        build_node("doc", paragraph, build_node("novelty", build_node("orderedList", step)))
    ) == ("@reporter-a ~~reboot~~\n\n1. Run `a`\n\n   ```\n   b\n   c\n   ```")


def test_adf_over_the_nesting_limit_is_rejected():
    document = build_text_node("a")
    for _ in range(60):
        document = build_node("blockquote", document)
    with pytest.raises(CasebookError, match="nested"):
        convert_adf_to_markdown(document)
