from kb.entries import Problem
from tests.support.thread_parsing import get_texts, parse_problem, parse_sample_thread


def test_later_error_with_a_separate_remedy_is_a_second_problem():
    first_problem, second_problem = parse_sample_thread(
        ("maintainer-a", "Load the kernel module."),
        ("reporter-a", "Now I get a different error:\n```\nValueError: batch size must be even\n```"),
        ("maintainer-a", "Set `batch` to 2."),
        ("reporter-a", "That worked."),
    ).problems
    assert (first_problem.resolution.status, get_texts(first_problem.resolution.steps)) == (
        "confirmed",
        ["Load the kernel module."],
    )
    assert second_problem.symptoms == ("ValueError: batch size must be even",)
    assert get_texts(second_problem.resolution.steps) == ["Set `batch` to 2."]


def test_fix_for_another_users_error_does_not_resolve_the_report():
    first_problem, second_problem = parse_sample_thread(
        ("user-a", "I have a similar problem:\n```\nValueError: batch size must be even\n```"),
        ("maintainer-a", "@user-a set `batch` to 2."),
    ).problems
    assert (first_problem.resolution.status, second_problem.resolution.status) == ("unresolved", "proposed")


def test_symptoms_fall_back_from_the_report_to_the_title():
    assert parse_problem().symptoms == ("RuntimeError: cannot open device node /dev/accel0",)
    assert parse_problem(text="See the title.", title="KeyError: 'model'").symptoms == ("KeyError: 'model'",)


def test_fields_set_by_the_source_are_preserved():
    source_problems = (Problem(symptoms=("boom",)),)
    entry = parse_sample_thread(
        ("user-a", "Duplicate of #3"), problems=source_problems, links=("x",), duplicate_of="y"
    )
    assert (entry.problems, entry.duplicate_of) == (source_problems, "y")
    assert entry.links == ("x", "https://github.com/acme/tool/issues/3")
