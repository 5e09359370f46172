"""Follow-up messages in a conversation."""

from dataclasses import replace

import pytest

from kb.errors import NotFoundError
from service.rendering.labels import format_headline
from tests.support.conversation_corpus import (
    ADMIN,
    GUEST,
    LEASE,
    LEASE_URL,
    OTHER_USER,
    PARCEL,
    SPOOL,
    UNKNOWN,
    USER,
    get_match_urls,
    get_step_texts,
    send_messages,
)


def test_failed_fix_returns_the_next_remedy_on_any_replica(application, create_replica):
    first = application.answer_message(LEASE, USER)
    second = create_replica().answer_message("that didn't work", USER, conversation=first.conversation)
    assert "years old" in first.matches[0].notes[0]
    assert (second.verdict, get_step_texts(second)) == ("known", ["Restart the coordinator pool."])
    assert [remedy.steps for remedy in second.matches[0].tried] == [first.matches[0].resolution.steps]


def test_exhausted_remedies_are_reported_in_the_reply_and_the_issue_report(application):
    answer = send_messages(application, LEASE, "didn't work", "no luck", "still failing")
    assert (get_step_texts(answer), answer.matches[0].resolution.status) == ([], "unresolved")
    assert "Nothing is left" in answer.reply
    assert (format_headline(answer), answer.matches[0].notes) == (
        "Known problem: every known fix has been tried",
        (),
    )
    assert (
        "Restart the coordinator pool."
        in application.build_issue_report(answer).partition("Tried without success")[2]
    )


def test_next_match_is_returned_after_the_last_remedy_fails(application):
    first = application.answer_message(PARCEL, USER)
    second = application.answer_message("that didn't work", USER, conversation=first.conversation)
    assert {*get_step_texts(first), *get_step_texts(second)} == {
        "Bypass your proxy.",
        "Enable time synchronisation.",
    }
    assert (
        "Nothing is left" in application.answer_message("nope", USER, conversation=first.conversation).reply
    )


@pytest.mark.parametrize(
    ("initial_messages", "step"),
    [
        ((SPOOL, "I'm on trn1"), "Grow the volume."),
        ((PARCEL, "the proxy one"), "Enable time synchronisation."),
    ],
)
def test_fallback_match_that_the_user_ruled_out_is_only_related(application, initial_messages, step):
    answer = send_messages(application, *initial_messages, "that didn't work")
    assert (answer.verdict, get_step_texts(answer)) == ("related", [step])


def test_unknown_error_stays_unknown_after_a_failure_message(application):
    answer = send_messages(application, UNKNOWN, "that didn't work")
    assert (answer.verdict, "no fix" in answer.reply) == ("unknown", True)


@pytest.mark.parametrize(
    ("fact", "title"), [("I'm on trn1 with 2.18", "Stuck janitor"), ("inf2.8xlarge", "Small volume")]
)
def test_requested_environment_fact_selects_the_match(application, fact, title):
    assert "instance" in application.answer_message(SPOOL, USER).question
    answer = send_messages(application, SPOOL, fact)
    assert (answer.verdict, answer.question, answer.matches[0].title) == ("known", None, title)


def test_later_environment_fact_replaces_the_earlier_one(application):
    assert (
        send_messages(application, f"Instance: inf2.xlarge\n{SPOOL}", "actually I'm on trn1").matches[0].title
        == "Stuck janitor"
    )


@pytest.mark.parametrize(
    ("choice", "step"),
    [("the proxy one", "Bypass your proxy."), ("clock drifted", "Enable time synchronisation.")],
)
def test_option_is_selected_by_its_title_words(application, choice, step):
    answer = send_messages(application, PARCEL, choice)
    assert (answer.verdict, get_step_texts(answer)) == ("known", [step])


def test_option_is_selected_by_its_ordinal(application):
    question = application.answer_message(PARCEL, USER).question
    assert question.endswith(f"“{send_messages(application, PARCEL, 'the second').matches[0].title}”?")


def test_why_returns_the_cause_and_keeps_the_current_remedy(application):
    answer = send_messages(application, LEASE, "didn't work", "why?")
    assert "A retired coordinator kept its lease." in answer.reply
    assert get_step_texts(answer) == ["Restart the coordinator pool."]


def test_unclear_message_keeps_the_paste_and_is_not_counted_as_a_question(application):
    assert get_step_texts(send_messages(application, LEASE, "yes", "that didn't work")) == [
        "Restart the coordinator pool."
    ]
    assert application.usage.get_daily_counts(ADMIN)[-1].questions == 1


def test_new_paste_keeps_the_stated_environment(application):
    answer = send_messages(application, LEASE, "I'm on trn1", SPOOL)
    assert (answer.verdict, answer.matches[0].title, answer.reply) == ("known", "Stuck janitor", None)


def test_error_that_contains_a_follow_up_phrase_is_treated_as_a_paste(application):
    answer = send_messages(application, LEASE, "AssertionError: that didn't work")
    assert (answer.reply, answer.error.lines[0].text) == (None, "AssertionError: that didn't work")


def test_repeated_error_after_a_failure_message_returns_the_next_remedy(application):
    assert get_step_texts(send_messages(application, LEASE, f"That didn't work:\n{LEASE}")) == [
        "Restart the coordinator pool."
    ]


def test_success_message_is_counted_only_while_a_remedy_is_offered(application):
    send_messages(application, LEASE, "thanks")
    send_messages(application, LEASE, "nope", "nope", "it works now")
    send_messages(application, LEASE, "thanks, that worked")
    today = application.usage.get_daily_counts(ADMIN)[-1]
    assert (today.questions, today.confirmed_helpful) == (3, 1)


def test_not_my_problem_excludes_and_downvotes_the_match(application):
    assert LEASE_URL not in get_match_urls(send_messages(application, LEASE, "not my problem", "why?"))
    assert [entry_usage.url for entry_usage in application.usage.list_downvoted_entries(ADMIN)] == [LEASE_URL]


@pytest.mark.parametrize("non_owner", [OTHER_USER, ADMIN])
def test_only_the_owner_can_continue_a_conversation(application, non_owner):
    with pytest.raises(NotFoundError):
        application.answer_message(
            "why?", non_owner, conversation=application.answer_message(LEASE, USER).conversation
        )


def test_conversation_applies_the_current_scope_of_the_principal(application):
    conversation = send_messages(application, LEASE, "why?").conversation
    restricted_user = replace(USER, scope=GUEST.scope)
    application.answer_message("why?", restricted_user, conversation=conversation)
    conversation_text = repr(application.get_conversation(conversation, restricted_user))
    assert "kept its lease" not in conversation_text
    assert "ledgerctl" not in conversation_text
