import pytest

from tests.support.thread_parsing import get_texts, parse_sample_thread


@pytest.mark.parametrize(
    "reply_text", ["Duplicate of #3", "Closing in favor of #3.", "See #3. Closing as a duplicate."]
)
def test_definite_statement_marks_a_duplicate(reply_text):
    entry = parse_sample_thread(("maintainer-a", reply_text), state="closed")
    assert entry.duplicate_of == "https://github.com/acme/tool/issues/3"
    assert (entry.problems[0].resolution.status, get_texts(entry.problems[0].resolution.steps)) == (
        "duplicate",
        [reply_text],
    )


@pytest.mark.parametrize(
    "reply_text",
    [
        "Is this a duplicate of #3?",
        "#3 is a duplicate of this.",
        "Closed #3 as a duplicate of this one.",
        "#3 is a duplicate of #4.",
        "Possibly a duplicate of #3.",
        "This is not a duplicate of #3.",
    ],
)
def test_question_hedge_negation_or_reverse_reference_marks_no_duplicate(reply_text):
    assert parse_sample_thread(("maintainer-a", reply_text), state="closed").duplicate_of is None


def test_disputed_duplicate_is_ignored():
    entry = parse_sample_thread(("user-a", "Duplicate of #3"), ("maintainer-a", "No, it is not the same."))
    assert entry.duplicate_of is None


def test_duplicate_thread_keeps_its_confirmed_fix():
    entry = parse_sample_thread(
        ("reporter-a", "Rebooting the host fixed it."), ("maintainer-a", "Duplicate of #3")
    )
    assert entry.duplicate_of.endswith("/3")
    assert entry.problems[0].resolution.status == "confirmed"
