import pytest

from kb.text.markdown import (
    classify_heading,
    extract_code_blocks,
    parse_blocks,
    parse_sections,
    split_front_matter,
)


def parse_front_matter(front_matter):
    return split_front_matter(f"---\n{front_matter}\n---\n")[0]


def test_front_matter_is_split_from_a_body_with_crlf_line_endings():
    assert split_front_matter("\ufeff---\r\nTitle: Jam\r\nFixed-In: 2\r\n---\r\nBody\r\n") == (
        {"title": "Jam", "fixed_in": "2"},
        "Body\n",
        5,
    )


def test_versions_and_dates_remain_strings():
    assert parse_front_matter("seen_on: {tool: 2.10}\ndate: 2024-01-19\ntags:\n- no\n- 010") == {
        "seen_on": {"tool": "2.10"},
        "date": "2024-01-19",
        "tags": ["no", "010"],
    }


@pytest.mark.parametrize(
    "title", ["Watermark: opaque", "[Errno 28] disk full", "Tray #2 jams", "*.pdf fails"]
)
def test_title_with_yaml_syntax_needs_no_quotes(title):
    assert parse_front_matter(f"title: {title}\nstatus: fixed # since May") == {
        "title": title,
        "status": "fixed",
    }


def test_quoted_title_is_unquoted():
    assert parse_front_matter('title: "Tray: \\"two\\""') == {"title": 'Tray: "two"'}


def test_yaml_aliases_are_not_expanded():
    assert parse_front_matter("tags: [&a [x, x], &b [*a, *a], [*b, *b]]") == {
        "tags": "[&a [x, x], &b [*a, *a], [*b, *b]]"
    }


@pytest.mark.slow
def test_too_deeply_nested_value_remains_a_string():
    assert parse_front_matter("tags: " + "[" * 2000) == {"tags": "[" * 2000}


@pytest.mark.parametrize("text", ["---\nSome prose.\n---\nMore", "---\ntitle: never closed\n", "Plain"])
def test_text_without_front_matter_is_returned_as_the_body(text):
    assert split_front_matter(text) == ({}, text, 1)


def test_sections_start_at_atx_and_setext_headings():
    sections = parse_sections("Intro\n\nTitle\n=====\none\n\n## Next ##\n\ntwo\n")
    assert [(section.level, section.heading, section.line, section.text) for section in sections] == [
        (0, "", 1, "Intro"),
        (1, "Title", 3, "one"),
        (2, "Next", 7, "two"),
    ]


def test_comment_in_a_code_block_is_not_a_heading():
    assert [section.text for section in parse_sections("# Fix\n```sh\n# stop\nstop\n```")] == [
        "```sh\n# stop\nstop\n```"
    ]


def test_code_blocks_and_list_items_are_not_split():
    blocks = parse_blocks(
        "Do:\n\n1. one\n   - nested\n2. two\n\n```sh\na\n\nb\n```\n\n[guide]: https://docs.example"
    )
    assert [(block.kind, block.text, block.content) for block in blocks] == [
        ("paragraph", "Do:", "Do:"),
        ("item", "1. one\n   - nested", "one\n   - nested"),
        ("item", "2. two", "two"),
        ("code", "```sh\na\n\nb\n```", "a\n\nb"),
        ("paragraph", "[guide]: https://docs.example", "[guide]: https://docs.example"),
    ]


def test_code_blocks_are_extracted_from_list_items():
    assert extract_code_blocks("- On Linux:\n\n  ```\n  no tray\n  ```\n") == ["no tray"]


@pytest.mark.parametrize(
    ("expected_role", "headings"),
    [
        ("symptom", ["Symptoms", "ERROR", "Problem:", "**Error message:**", "1. The problem"]),
        ("cause", ["Root cause", "Possible causes", "Why this happens"]),
        (
            "resolution",
            ["Fix", "Work-around", "Resolving the problem", "Answer", "Solution 2: wait", "✅ Fix"],
        ),
        ("did_not_work", ["Did not work", "What didn’t work", "Failed attempts"]),
        ("alternative", ["Alternative (confirmed)", "Other solutions"]),
        (None, ["Error: disk full", "Error handling", "Screen resolution", "Install", ""]),
    ],
)
def test_heading_synonyms_are_classified_as_the_same_role(expected_role, headings):
    assert {heading: classify_heading(heading) for heading in headings} == dict.fromkeys(
        headings, expected_role
    )
