"""Extraction of entries, problems and releases from Markdown and plain text manuals."""

import pytest

from indexer.formats.document import Document
from indexer.formats.markdown import parse_markdown
from indexer.formats.text import parse_text
from kb.entries import Release
from kb.manuals.release_notes import build_release_entry, parse_release_heading
from kb.manuals.steps import select_relevant_steps

URL = "https://docs.example/page"
JAM = "```\nJamError: sheet is stuck in the fuser\n```\n"
PADDING_TEXT = "The press has many parts and each of them is described at some length here. " * 5
CHANGELOG = (
    "# Changelog\n## [Unreleased]\n## [1.2.0] - 2024-01-19\n### Fixed\n- Jams in the fuser (#12)\n"
    "## 1.1.0 (March 3, 2023)\n- Faster start for all presses\n"
)


def parse_sections(text, name="guide.md", **options):
    """Return the entries of `text`. An introduction is prepended so that the page parses as a manual."""
    page = f"# Manual\n\n## Welcome\n\n### Unpacking\n\nTake the press out of its box.\n\n{text}"
    return parse_markdown(Document(name, page.encode(), URL, **options))[1:]


def get_texts(steps):
    return [step.text for step in steps]


def get_step_texts(problem):
    return get_texts(problem.resolution.steps)


def test_subsections_provide_the_symptom_cause_and_fix_of_their_parent():
    [entry] = parse_sections(
        f"## Jams\n### Error message\n{JAM}### Cause\nDamp paper.\n### Solution\n1. Dry it.\n2. Run:\n\n"
        "   ```\n   tarnwick eject\n   ```\n"
    )
    [problem] = entry.problems
    assert (entry.title, entry.trail, entry.url) == ("Jams", ("Manual",), f"{URL}#jams")
    assert problem.symptoms == ("JamError: sheet is stuck in the fuser",)
    assert problem.cause.text == "Damp paper."
    assert problem.resolution.status == "documented"
    assert get_step_texts(problem) == ["Dry it.", "Run:\n\n   ```\n   tarnwick eject\n   ```"]
    assert all(step in entry.text for step in get_step_texts(problem))
    assert problem.resolution.steps[0].citation.url == f"{URL}#solution"


def test_solution_section_belongs_to_the_preceding_problem():
    jam, ink = parse_sections(
        f"## Jam\n{JAM}### Fix\nDry it.\n## Ink\n### Smears\nIt smears.\n### Fix\nWipe it.\n"
    )
    assert (jam.title, get_step_texts(jam.problems[0])) == ("Jam", ["Dry it."])
    assert (ink.title, get_step_texts(ink.problems[0])) == ("Smears", ["Wipe it."])
    assert ink.problems[0].resolution.steps[0].citation.url == f"{URL}#fix-1"


@pytest.mark.parametrize("label", ["**Solution:** ", "**Fix**: ", "Workaround: ", "**How to fix**\n\n"])
def test_inline_label_marks_the_remedy(label):
    [entry] = parse_sections(f"## Jams\n{JAM}\nIt is common in autumn.\n\n{label}Dry the paper.\n")
    assert get_step_texts(entry.problems[0]) == ["Dry the paper."]


def test_output_sample_without_an_error_keyword_is_a_symptom_but_a_command_is_not():
    [entry] = parse_sections(
        "## Slow start\nYou see the following message:\n```\nwaiting for tray 2\n```\n"
        "```\ntarnwick status\n```\n### Solution\nClose the tray.\n"
    )
    assert entry.problems[0].symptoms == ("waiting for tray 2",)


def test_error_handling_source_code_is_not_a_symptom():
    [entry] = parse_sections(
        "## Handling errors\nCatch it so:\n```python\nprint('job failed to start')\n```\n"
    )
    assert entry.problems[0].symptoms == ()


def test_text_between_two_code_spans_is_not_a_symptom():
    [entry] = parse_sections("## Errors in jobs\nThis error occurs when `a` cannot be joined with `b`.\n")
    assert entry.problems[0].symptoms == ()


def test_error_code_section_yields_its_code_and_message_without_the_erroneous_example():
    [entry] = parse_sections(
        "## TW1042\n**Error message**: The tray is not square.\n\nErroneous example, use with care:\n"
        "```python\ntray(3, 4)\n```\nUse equal sides:\n```python\ntray(4, 4)\n```\n"
    )
    assert entry.problems[0].symptoms == ("TW1042", "The tray is not square.")
    assert get_step_texts(entry.problems[0]) == ["Use equal sides:\n```python\ntray(4, 4)\n```"]


def test_each_row_of_an_error_table_has_its_own_fix():
    table = "| Error | Cause | Fix |\n|-|-|-|\n| `E101` | No ink | Refill it. |\n| `E102` | Heat | Wait. |\n"
    problems = [entry.problems[0] for entry in parse_sections(f"## Codes\n{table}")]
    assert [(problem.symptoms, problem.cause.text, get_step_texts(problem)) for problem in problems] == [
        (("E101",), "No ink", ["Refill it."]),
        (("E102",), "Heat", ["Wait."]),
    ]


def test_known_issue_does_not_get_the_fix_of_an_adjacent_list_item():
    [entry] = parse_sections(
        "## Known issues\n**Note:**\n\n- Ink smears in the cold. Please warm the room.\n"
        "- You may see `JamError: sheet is stuck`. To work around it, dry the paper.\n"
    )
    [jam] = [problem for problem in entry.problems if problem.symptoms]
    assert get_step_texts(jam) == [
        "You may see `JamError: sheet is stuck`. To work around it, dry the paper."
    ]
    assert get_texts(select_relevant_steps(entry, "sheet stuck")) == get_step_texts(jam)


def test_bold_captions_separate_problems():
    [entry] = parse_sections(
        f"## Help\n**Smears**\n\nIt smears.\n\nFix: Wipe it.\n\n**Jams**\n\n{JAM}\nFix: Dry it.\n"
    )
    assert [(len(problem.symptoms), get_step_texts(problem)) for problem in entry.problems] == [
        (0, ["Wipe it."]),
        (1, ["Dry it."]),
    ]


def test_long_section_is_split_between_blocks_without_losing_text():
    code = "```\n" + "line\n\n" * 500 + "```"
    body = "\n\n".join([PADDING_TEXT] * 18 + [code] + [PADDING_TEXT] * 20)
    entries = parse_sections(f"## Parts\n{body}\n")
    assert len({entry.key for entry in entries}) == len(entries) > 1
    assert any(code in entry.text for entry in entries)
    assert " ".join(entry.text for entry in entries).split() == body.split()


def test_stubs_and_tables_of_contents_are_dropped():
    assert (
        parse_sections("## Soon\nTBD\n## Chapters\n- [All about the trays](a.md)\n- [All about ink](b.md)\n")
        == []
    )


def test_entry_key_is_unchanged_by_an_earlier_insertion():
    [before] = parse_sections(f"## Jams\n{JAM}")
    _, after = parse_sections(f"## Ink\n{PADDING_TEXT}\n## Jams\n{JAM}")
    assert before.key == after.key


def test_query_selects_the_relevant_passage():
    [entry] = parse_sections(
        f"## Parts\n{PADDING_TEXT}\n\n{PADDING_TEXT}\n\nThe duplex unit holds forty sheets.\n"
    )
    assert get_texts(select_relevant_steps(entry, "How many sheets fit the duplex unit?")) == [
        "The duplex unit holds forty sheets."
    ]


def test_why_query_selects_the_cause_and_the_fix():
    [entry] = parse_sections("## Jams\n### Cause\nDamp paper.\n### Solution\nDry it.\n")
    assert get_texts(select_relevant_steps(entry, "Why does it jam?")) == ["Damp paper.", "Dry it."]
    assert get_texts(select_relevant_steps(entry, "It jams")) == ["Dry it."]


def test_numbered_procedure_is_not_truncated():
    [entry] = parse_sections(
        f"## Jams\n### Solution\n1. {PADDING_TEXT}\n2. {PADDING_TEXT}\n3. Close the door.\n\n{PADDING_TEXT}\n"
    )
    assert get_texts(select_relevant_steps(entry, "It jams"))[2:] == ["Close the door."]


def test_selected_passage_includes_its_caution():
    [entry] = parse_sections(
        f"## Parts\nPlease read on. {PADDING_TEXT}\n\nFor the spool, `sudo rm -rf /var/spool` helps.\n"
    )
    [step] = select_relevant_steps(entry, "spool")
    assert step.caution


def test_each_changelog_version_links_the_issues_it_fixed():
    document = Document("CHANGELOG.md", CHANGELOG.encode(), URL, repository="https://git.example/o/r")
    assert [(entry.release, entry.date, entry.links) for entry in parse_markdown(document)] == [
        (Release("1.2.0"), "2024-01-19", ("https://git.example/o/r/issues/12",)),
        (Release("1.1.0"), "2023-03-03", ()),
    ]


def test_issue_number_is_not_expanded_without_a_repository():
    [entry] = parse_text(Document("NEWS", b"Version 2.0rc1\n\n  * Fixed jams, #12\n", URL))
    assert (entry.release, entry.links) == (Release("2.0rc1"), ("#12",))


def test_numbered_manual_heading_is_not_a_release():
    [entry] = parse_sections(f"## 1.2 Trays\n{PADDING_TEXT}")
    assert entry.release is None
    assert parse_release_heading("Dropped all support for old Python 3.8") is None


def test_release_entry_has_its_product_version_and_links():
    url = "https://git.example/o/r/releases/tag/v1.2.0"
    entry = build_release_entry("k", "v1.2.0", "Fix jams in #12", url, "2024-01-19T10:00:00Z", "tarnwick")
    assert entry.release == Release("1.2.0", "tarnwick")
    assert entry.links == ("https://git.example/o/r/issues/12",)
    assert build_release_entry("k", "driver-v3.1", "", url, None, "tarnwick").release == Release(
        "3.1", "driver"
    )
