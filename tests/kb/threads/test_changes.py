import pytest

from tests.support.thread_parsing import get_texts, parse_problem, parse_resolution


@pytest.mark.parametrize(
    ("reply_text", "expected_versions", "expected_paths"),
    [
        ("This should be fixed in v0.2.3.", {"": "0.2.3"}, ()),
        ("Fixed in accel-runtime 2.13.", {"accel-runtime": "2.13"}, ()),
        ("Fixed by #12, but the leak introduced in 1.4 remains.", {}, ("issues/12",)),
        ("Closed by commit 4fe81c2d.", {}, ("commit/4fe81c2d",)),
    ],
)
def test_fixing_release_pull_request_or_commit_is_extracted(reply_text, expected_versions, expected_paths):
    problem = parse_problem(("maintainer-a", reply_text))
    assert (problem.resolution.status, problem.fixed_in) == ("fixed", expected_versions)
    assert problem.fixed_by == tuple(f"https://github.com/acme/tool/{path}" for path in expected_paths)


def test_fixing_release_is_extracted_from_a_bot_comment():
    assert parse_problem(("bot-a", "This issue has been resolved in version 3.1.0")).fixed_in == {"": "3.1.0"}


@pytest.mark.parametrize(
    "reply_text", ["Is this fixed in 2.0?", "This is not fixed in 2.0.", "It might be fixed in 2.0."]
)
def test_question_negation_or_hedge_sets_no_fixing_release(reply_text):
    assert parse_problem(("user-a", reply_text)).fixed_in == {}


def test_reopening_invalidates_earlier_fixing_releases():
    replies = [("maintainer-a", "Fixed in 1.2."), ("maintainer-b", "Reopening.")]
    assert parse_problem(*replies).fixed_in == {}
    assert get_texts(parse_resolution(*replies).did_not_work) == ["Fixed in 1.2."]
    assert parse_problem(*replies, ("maintainer-a", "Fixed in 1.3.")).fixed_in == {"": "1.3"}


def test_pull_request_listed_after_advice_is_not_the_fixing_change():
    problem = parse_problem(
        ("user-a", "Set `MODE` to 2.\n\n- https://github.com/acme/lib/pull/9"), state="closed"
    )
    assert (problem.resolution.status, problem.fixed_by) == ("proposed", ())


def test_reopening_to_edit_metadata_keeps_the_fixing_release():
    problem = parse_problem(("maintainer-a", "Fixed in 1.2."), ("user-a", "Reopening to add a label."))
    assert (problem.fixed_in, problem.resolution.did_not_work) == ({"": "1.2"}, ())
