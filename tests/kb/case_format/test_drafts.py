from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.case_format.drafts import draft_case, draft_case_from_error, find_stale_reason
from kb.case_format.parser import find_case_violations, parse_case
from kb.entries import Citation, Entry, Problem, Quote, Remedy, Resolution, Step
from kb.errors import CasebookError

THREAD_URL = "https://tracker.example/issues/1"
COMMENT_CITATION = Citation(f"{THREAD_URL}#c2", "maintainer-a", "maintainer", "2024-01-19")
TRAY_PROBLEM = Problem(("TrayError: tray is jammed",))
INK_PROBLEM = Problem(("InkError: ink has not dried",))
MARKDOWN_SYNTAX_LINES = [
    *["", "Run it.", "```", "```sh", "````quote", "~~~", "## Cause", "---", "===", "status: fixed", "- item"],
    *["1. first", "    indented", "\ttab", "> quoted", "<!--", "<pre>", "[Source](https://other.example)"],
]


def build_thread(*problems, title="Tray jams", **fields):
    return Entry("1", "thread", title, THREAD_URL, "It jams.", problems=problems, **fields)


def add_resolution(problem, *step_texts, status="confirmed"):
    """Return a copy of `problem` with a resolution that has one step for each of `step_texts`."""
    steps = tuple(Step(text, COMMENT_CITATION) for text in step_texts or ["Open the tray."])
    return replace(problem, resolution=Resolution(status, steps))


def parse_draft(text):
    return parse_case(text, "jam.md", "file:///jam.md")


def test_draft_round_trips_to_the_original_problem():
    problem = replace(
        TRAY_PROBLEM,
        cause=Quote("Damp paper.\n\nIt curls.", COMMENT_CITATION),
        resolution=Resolution(
            "fixed",
            (
                Step("Run:\n```sh\nreset\n```", COMMENT_CITATION),
                Step("Print.", Citation("file:///my notes (2).txt")),
            ),
            (Remedy("confirmed", (Step("Feed by hand.", COMMENT_CITATION),)),),
            (Quote("Kicking it.", COMMENT_CITATION),),
        ),
        fixed_in={"tarnwick": "2.10", "": "3.0"},
    )
    draft = draft_case(build_thread(problem, date="2024-01-02T10:00:00Z", tags=("area: trays",)))
    case = parse_draft(draft)
    assert case.problems == (problem,)
    assert (case.url, case.date, case.tags) == (THREAD_URL, "2024-01-02", ("area: trays",))
    assert find_case_violations(draft, "jam.md") == []


@pytest.mark.slow
@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(MARKDOWN_SYNTAX_LINES)).map("\n".join).filter(str.strip), min_size=1)
)
def test_steps_round_trip_with_arbitrary_markdown(step_texts):
    problem = add_resolution(TRAY_PROBLEM, *step_texts)
    assert parse_draft(draft_case(build_thread(problem))).problems == (problem,)


@pytest.mark.parametrize("title", ['"Tray": jams', "[bug] Tray #2", "> jams", "Étiquette 🙂: ---"])
def test_title_with_special_characters_round_trips(title):
    assert parse_draft(draft_case(build_thread(TRAY_PROBLEM, title=title))).title == title


def test_variable_values_in_a_symptom_become_wildcards():
    case = parse_draft(draft_case(build_thread(Problem(("TrayError: fault at 0x7ffd5a1c9e30\n```",)))))
    assert case.problems[0].symptoms == ("TrayError: fault at <*>\n```",)


def test_second_problem_is_drafted_with_its_error_as_title_and_its_fix():
    case = parse_draft(draft_case(build_thread(TRAY_PROBLEM, add_resolution(INK_PROBLEM, "Wait.")), 1))
    assert (case.title, case.problems[0].resolution.steps[0].text) == ("InkError: ink has not dried", "Wait.")


def test_out_of_range_problem_number_is_rejected():
    with pytest.raises(CasebookError, match="no problem number 2; the thread has 1"):
        draft_case(build_thread(TRAY_PROBLEM), 1)


def test_draft_from_error_text_is_an_unresolved_case():
    draft = draft_case_from_error(["TrayError: fault at 0x7ffd5a1c9e30", "", "job failed"])
    assert parse_draft(draft).problems == (Problem(("TrayError: fault at <*>\njob failed",)),)
    assert find_case_violations(draft, "jam.md") == []


def test_empty_error_text_is_rejected():
    with pytest.raises(CasebookError, match="no error text"):
        draft_case_from_error([" "])


@pytest.mark.parametrize("problem", [TRAY_PROBLEM, add_resolution(TRAY_PROBLEM)])
def test_new_draft_is_not_stale(problem):
    assert (
        find_stale_reason(parse_draft(draft_case(build_thread(problem))), build_thread(problem, state="open"))
        is None
    )


def test_resolved_case_is_stale_when_its_thread_is_reopened():
    reopened_thread = build_thread(TRAY_PROBLEM, state="open", state_reason="reopened")
    assert "reopened" in find_stale_reason(
        parse_draft(draft_case(build_thread(add_resolution(TRAY_PROBLEM)))), reopened_thread
    )


@pytest.mark.parametrize(
    ("updated_problem", "expected_reason"),
    [
        (add_resolution(TRAY_PROBLEM), COMMENT_CITATION.url),
        (add_resolution(TRAY_PROBLEM, status="proposed"), COMMENT_CITATION.url),
        (replace(TRAY_PROBLEM, fixed_in={"tarnwick": "2.10"}), "tarnwick 2.10"),
        (replace(TRAY_PROBLEM, fixed_by=("https://tracker.example/pull/2",)), "pull/2"),
    ],
)
def test_unresolved_case_is_stale_when_a_fix_is_added_to_its_thread(updated_problem, expected_reason):
    assert expected_reason in find_stale_reason(
        parse_draft(draft_case(build_thread(TRAY_PROBLEM))), build_thread(updated_problem)
    )


def test_advice_that_the_case_already_cites_does_not_make_it_stale():
    case = parse_draft(
        draft_case(build_thread(TRAY_PROBLEM))
        + f"\n## Did not work\n\nOpening it. [Source]({COMMENT_CITATION.url})\n"
    )
    assert find_stale_reason(case, build_thread(add_resolution(TRAY_PROBLEM, status="proposed"))) is None


def test_fix_for_another_problem_in_the_thread_does_not_make_the_case_stale():
    assert (
        find_stale_reason(
            parse_draft(draft_case(build_thread(INK_PROBLEM))),
            build_thread(add_resolution(TRAY_PROBLEM), INK_PROBLEM),
        )
        is None
    )
