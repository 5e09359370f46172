import re
from pathlib import Path

import pytest

import kb
from kb.case_format.parser import find_case_violations, parse_case
from kb.entries import Citation
from kb.errors import CasebookError

SYMPTOM_SECTION = "## Symptom\n```\nTrayError: tray <*> is jammed\n```\n"
FIX_SECTION = "## Resolution\nOpen the tray.\n"
STARTER_CASE_PATHS = sorted(Path(kb.__file__).with_name("cases").glob("*.md"))


def build_case_text(front_matter="", body=SYMPTOM_SECTION + FIX_SECTION):
    return f"---\ntitle: Tray jams\n{front_matter}\n---\n{body}"


def parse_case_text(text):
    return parse_case(text, "cases/jam.md", "file:///cases/jam.md")


def parse_problem(front_matter="", body=SYMPTOM_SECTION + FIX_SECTION):
    return parse_case_text(build_case_text(front_matter, body)).problems[0]


def get_texts(quotes):
    return [quote.text for quote in quotes]


def test_front_matter_sets_the_entry_fields():
    case = parse_case_text(
        build_case_text(
            "URL: https://tracker.example/1\nseen_on: {Tarnwick: 2.10}\ntags: paper, trays\n"
            "superseded_by: https://tracker.example/9\nalso_cites: [https://tracker.example/2#c3]"
        )
    )
    assert (case.key, case.kind, case.title) == ("cases/jam.md", "case", "Tray jams")
    assert (case.url, case.superseded_by) == ("https://tracker.example/1", "https://tracker.example/9")
    assert (case.seen_on, case.tags) == ({"tarnwick": "2.10"}, ("paper", "trays"))
    assert case.links == ("https://tracker.example/2",)


def test_case_without_a_url_cites_its_file():
    assert parse_problem().resolution.steps[0].citation.url == "file:///cases/jam.md"


def test_first_heading_is_the_default_title():
    case = parse_case_text(
        "Tray jams\n=========\n\nProblem\n-------\nIt jams.\n\nSolution\n--------\nOpen it.\n"
    )
    assert (case.title, get_texts(case.problems[0].resolution.steps)) == ("Tray jams", ["Open it."])


def test_crlf_line_endings_and_a_byte_order_mark_are_ignored():
    assert parse_case_text("\ufeff" + build_case_text().replace("\n", "\r\n")) == parse_case_text(
        build_case_text()
    )


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Guide\n## Install\nRun it.\n## Errors\nThey go to the log.\n",
        "# Help\n## Jam\n### Solution\nOpen.\n## Smear\n### Solution\nClean.\n",
        "# Errors\n## Jam\n### Solution\nOpen.\n## Smear\n### Solution\nClean.\n",
        "# Errors\n## E1\nJam.\n## E2\nSmear.\n",
        "# Help\n## Problem\nJam.\n## Solution\nOpen.\n## Problem\nSmear.\n## Solution\nClean.\n",
        "## Jam\n## Solution\nOpen.\n## Smear\n## Solution\nClean.\n",
        "# Design\n## Problem\nSlow.\n## Solution\nCache.\n## API\n## Keys\n## Limits\n## Tests\n## Plan\n",
        "---\ntitle: Plan\nstatus: draft\n---\n## Goals\nPrint.\n",
    ],
)
def test_manual_page_is_not_parsed_as_a_case(text):
    assert parse_case_text(text) is None


def test_unrecognized_sections_are_allowed():
    problem = parse_problem(
        body=SYMPTOM_SECTION + "## Who is affected\nEveryone.\n" + FIX_SECTION + "## Notes\nOld.\n"
    )
    assert get_texts(problem.resolution.steps) == ["Open the tray."]


@pytest.mark.parametrize(
    ("section", "expected_symptoms"),
    [
        ("It stops.\n```\none\ntwo\n```\nor\n```\nthree\n```", ("one\ntwo", "three")),
        ("`print` says `TrayError: no such tray`.", ("TrayError: no such tray",)),
        ("Pages from `print` are blank.", ("Pages from `print` are blank.",)),
    ],
)
def test_symptoms_fall_back_from_code_blocks_to_inline_code_to_text(section, expected_symptoms):
    assert parse_problem(body=f"## Symptom\n{section}\n").symptoms == expected_symptoms


def test_cause_includes_all_paragraphs():
    assert (
        parse_problem(body=SYMPTOM_SECTION + "## Root cause\nDamp.\n\nIt curls.\n").cause.text
        == "Damp.\n\nIt curls."
    )


def test_steps_are_list_items_and_paragraphs_with_their_code_blocks():
    body = "## Fix\n1. Stop.\n2. Run:\n```sh\n## Cause\nreset\n```\n<!-- check -->\n### On Linux\nReboot.\n"
    assert get_texts(parse_problem(body=body).resolution.steps) == [
        "Stop.",
        "Run:\n```sh\n## Cause\nreset\n```",
        "### On Linux\nReboot.",
    ]


def test_extra_remedies_are_alternatives_and_failed_remedies_are_separate():
    body = (
        FIX_SECTION
        + "## Workaround\nFeed by hand.\n## Alternative (confirmed)\nWait.\n## Did not work\n- Kicking.\n"
    )
    resolution = parse_problem("status: Fixed", body).resolution
    assert (resolution.status, get_texts(resolution.steps)) == ("fixed", ["Open the tray."])
    assert [
        (alternative.status, get_texts(alternative.steps)) for alternative in resolution.alternatives
    ] == [
        ("proposed", ["Feed by hand."]),
        ("confirmed", ["Wait."]),
    ]
    assert get_texts(resolution.did_not_work) == ["Kicking."]


def test_trailing_source_link_becomes_the_citation_of_a_step():
    link = "[Source: reporter-a (reporter), 2024-01-19](https://tracker.example/1#c2)"
    first_step, second_step = parse_problem(
        body=f"## Fix\n- Open. {link}\n- See [this](https://a.example)"
    ).resolution.steps
    assert first_step.text == "Open."
    assert first_step.citation == Citation(
        "https://tracker.example/1#c2", "reporter-a", "reporter", "2024-01-19"
    )
    assert second_step.text == "See [this](https://a.example)"


def test_default_status_is_proposed():
    assert parse_problem().resolution.status == "proposed"


def test_case_without_steps_is_unresolved_regardless_of_its_status():
    assert parse_problem("status: confirmed", SYMPTOM_SECTION).resolution.status == "unresolved"


def test_unresolved_case_has_no_steps():
    assert parse_problem("status: unresolved").resolution.steps == ()


@pytest.mark.parametrize(
    ("field_value", "expected_versions"),
    [
        ("{tarnwick: 2.10}", {"tarnwick": "2.10"}),
        ("{tarnwick:2.10}", {"tarnwick": "2.10"}),
        ("Tarnwick v2.10", {"tarnwick": "2.10"}),
        ("tarnwick==2.10, spool 3", {"tarnwick": "2.10", "spool": "3"}),
        ("2.10", {"": "2.10"}),
    ],
)
def test_fixed_in_accepts_several_formats(field_value, expected_versions):
    assert parse_problem(f"fixed_in: {field_value}").fixed_in == expected_versions


@pytest.mark.parametrize(
    ("field_value", "expected_date"),
    [
        ("2024-02-03", "2024-02-03"),
        ("19.01.2024", "2024-01-19"),
        ("Feb 3, 2024", "2024-02-03"),
        ("2024-11", "2024-11"),
        ("2024", "2024"),
    ],
)
def test_date_accepts_any_unambiguous_format(field_value, expected_date):
    assert parse_case_text(build_case_text(f"date: {field_value}")).date == expected_date


@pytest.mark.parametrize(
    ("field", "expected_message"),
    [
        ("status: solved", 'status "solved" is not one of confirmed, fixed, proposed, unresolved'),
        ("date: 03/04/2024", 'date "03/04/2024" can be read in more than one way'),
        ("date: lately", '"lately" is not a date'),
        ("fixed_in: the next release", '"release" is not a version'),
        ("seen_on: {tarnwick: 2", "write seen_on as {product: version}"),
        ("tags: {a: b}", "tags must be a list"),
        ("url: [a, b]", "url must be one piece of text"),
    ],
)
def test_invalid_field_is_rejected_with_its_line_number(field, expected_message):
    with pytest.raises(CasebookError, match=re.escape(f"cases/jam.md:3: {expected_message}")):
        parse_case_text(build_case_text(field))


@pytest.mark.parametrize(
    ("text", "expected_prefix"),
    [
        (build_case_text("staus: fixed"), '3: unknown key "staus"'),
        (build_case_text("status: solved"), '3: status "solved" is not one of'),
        (build_case_text("url: tracker.example/1"), '3: "tracker.example/1" is not a full address'),
        (build_case_text(body=FIX_SECTION), "1: no symptom"),
        (build_case_text("status: unresolved"), '3: status is "unresolved" but there are steps'),
        (
            build_case_text("status: confirmed", SYMPTOM_SECTION),
            '3: status is "confirmed" but there are no steps',
        ),
        (build_case_text("status: unresolved\nfixed_in: 2", SYMPTOM_SECTION), "4: fixed_in names a release"),
        (build_case_text(body=SYMPTOM_SECTION + "## Cause\n" + FIX_SECTION), '9: section "Cause" is empty'),
        (SYMPTOM_SECTION + FIX_SECTION, "1: no title"),
        ("# Guide\nText.", "1: read as a doc"),
    ],
)
def test_lint_reports_each_violation_with_its_line_number(text, expected_prefix):
    [violation] = find_case_violations(text, "jam.md")
    assert violation.startswith(f"jam.md:{expected_prefix}")


def test_starter_cases_have_no_violations():
    assert STARTER_CASE_PATHS
    assert [
        violation
        for path in STARTER_CASE_PATHS
        for violation in find_case_violations(path.read_text("utf-8"), path.name)
    ] == []


def test_lint_reports_an_invalid_superseded_by_with_its_line_number():
    text = f'---\ntitle: Jam\nsuperseded_by: "http://[x"\n---\n{SYMPTOM_SECTION}{FIX_SECTION}'
    assert 'a.md:3: "http://[x" is neither an address nor a file name' in find_case_violations(text, "a.md")
