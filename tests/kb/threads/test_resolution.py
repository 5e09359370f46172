import pytest

from tests.support.thread_parsing import REPORT_TEXT, THREAD_URL, get_texts, parse_problem, parse_resolution


def test_failed_advice_is_not_returned_as_the_fix():
    resolution = parse_resolution(
        ("maintainer-a", "Update the driver."),
        ("reporter-a", "Updated it, same error."),
        ("reporter-a", "Moving to the newer image solved it."),
    )
    assert (resolution.status, get_texts(resolution.steps)) == (
        "confirmed",
        ["Moving to the newer image solved it."],
    )
    assert get_texts(resolution.did_not_work) == ["Update the driver."]


def test_step_cites_its_comment_author_role_and_date():
    citation = parse_resolution(("maintainer-a", "Update the driver.")).steps[0].citation
    assert (citation.url, citation.author) == (f"{THREAD_URL}#c0", "maintainer-a")
    assert (citation.role, citation.date) == ("maintainer", "2024-01-19")


@pytest.mark.parametrize(
    "reply", ["That worked, thanks!", "It works now.", "That did the trick", "Yep, that was it."]
)
def test_success_reply_confirms_the_preceding_advice(reply):
    resolution = parse_resolution(("maintainer-a", "Update the driver."), ("reporter-a", reply))
    assert (resolution.status, get_texts(resolution.steps)) == ("confirmed", ["Update the driver."])


@pytest.mark.parametrize(
    "reply",
    [
        "Thanks!",
        "Thanks, I hope that works.",
        "I'll let you know if it works now.",
        "Has that worked for anyone?",
    ],
)
def test_thanks_hopes_and_questions_are_not_confirmations(reply):
    assert (
        parse_resolution(("maintainer-a", "Update the driver."), ("reporter-a", reply)).status == "proposed"
    )


def test_only_an_affected_user_can_confirm_advice():
    advice = ("maintainer-a", "Update the driver.")
    assert parse_resolution(advice, ("maintainer-b", "That worked for me.")).status == "proposed"
    assert (
        parse_resolution(("user-a", "Same issue here."), advice, ("user-a", "That worked.")).status
        == "confirmed"
    )


@pytest.mark.parametrize("reply", ["@user-a that worked!", "> Clear the device cache first.\n\nThat worked!"])
def test_confirmation_applies_to_the_advice_that_it_mentions_or_quotes(reply):
    resolution = parse_resolution(
        ("user-a", "Clear the device cache first."),
        ("user-b", "Reinstall the runtime."),
        ("reporter-a", reply),
    )
    assert get_texts(resolution.steps) == ["Clear the device cache first."]
    assert get_texts(resolution.alternatives[0].steps) == ["Reinstall the runtime."]


def test_one_reply_can_reject_one_remedy_and_confirm_another():
    resolution = parse_resolution(
        ("user-a", "Clear the device cache first."),
        ("user-b", "Reinstall the runtime package."),
        ("reporter-a", "Reinstalling the runtime didn't help. Clearing the device cache fixed it, thanks."),
    )
    assert (resolution.status, resolution.steps[0].text) == ("confirmed", "Clear the device cache first.")
    assert get_texts(resolution.did_not_work) == ["Reinstall the runtime package."]


def test_advice_without_a_cue_is_extracted_when_it_is_confirmed():
    resolution = parse_resolution(
        ("user-a", "`modprobe accel` before starting it"), ("reporter-a", "That worked!")
    )
    assert get_texts(resolution.steps) == ["`modprobe accel` before starting it"]


@pytest.mark.parametrize(
    "reply",
    [
        ("maintainer-a", "Closing due to inactivity."),
        ("maintainer-a", "Can you share the output of this?\n\n```\ntool --version\n```"),
        ("maintainer-a", "Run `dmesg` and attach the output."),
        ("user-a", "> Update the driver.\n\n+1"),
        ("user-a", "~~Update the driver.~~"),
        ("user-a", "Install my cleaner.", {"minimized": True}),
        ("bot-a", "Try updating the driver."),
        ("reporter-a", "It works again today."),
    ],
)
def test_closing_notes_information_requests_and_noise_are_not_fixes(reply):
    resolution = parse_resolution(reply, state="closed", state_reason="completed")
    assert (resolution.status, resolution.steps) == ("unresolved", ())


def test_step_includes_commands_and_conditions_and_excludes_greetings():
    remedy = (
        "On the X2 card only, set this first:\n\n```sh\nexport MODE=a::b\n```\n\nThen restart the service."
    )
    resolution = parse_resolution(
        ("maintainer-a", f"Hi @reporter-a,\n\nThanks for the report! {remedy}\n\nLet me know!")
    )
    assert get_texts(resolution.steps) == [remedy]


def test_step_excludes_an_unclosed_code_block():
    assert get_texts(parse_resolution(("user-a", "Run this instead.\n```\ntool --safe")).steps) == [
        "Run this instead."
    ]


def test_accepted_answer_is_confirmed():
    resolution = parse_resolution(
        ("user-a", "The node belongs to group accel.", {"accepted": True}), ("user-b", "Try sudo.")
    )
    assert (resolution.status, get_texts(resolution.steps)) == (
        "confirmed",
        ["The node belongs to group accel."],
    )


def test_fix_in_an_edit_of_the_report_is_confirmed():
    resolution = parse_resolution(text=f"{REPORT_TEXT}\n\n**EDIT:** Rebooting the host fixed it.")
    assert (resolution.status, get_texts(resolution.steps)) == ("confirmed", ["Rebooting the host fixed it."])
    assert resolution.steps[0].citation.url == THREAD_URL


def test_workaround_section_of_the_report_is_a_step_unless_it_states_none():
    assert get_texts(parse_resolution(text=f"{REPORT_TEXT}\n\n### Workaround\n\nRun as root.").steps) == [
        "Run as root."
    ]
    assert parse_resolution(text=f"{REPORT_TEXT}\n\n### Workaround\n\nNone known.").status == "unresolved"


def test_failed_attempt_in_the_report_is_listed_in_did_not_work():
    failed_attempt = "I tried reloading the module, but the error persists."
    assert get_texts(parse_resolution(text=f"{REPORT_TEXT}\n{failed_attempt}").did_not_work) == [
        failed_attempt
    ]


def test_retracted_confirmation_marks_the_advice_as_failed():
    resolution = parse_resolution(
        ("maintainer-a", "Update the driver."),
        ("reporter-a", "That worked!"),
        ("reporter-a", "I spoke too soon, the error is back."),
    )
    assert (resolution.status, get_texts(resolution.did_not_work)) == ("unresolved", ["Update the driver."])


def test_newest_of_equally_scored_remedies_ranks_first():
    resolution = parse_resolution(("user-a", "Use the legacy loader."), ("user-b", "Use the current loader."))
    assert get_texts(resolution.steps) == ["Use the current loader."]


def test_cause_is_extracted_only_from_an_unhedged_statement():
    cause_text = "This happens because the module loads late."
    assert parse_problem(("maintainer-a", cause_text)).cause.text == cause_text
    assert parse_problem(("user-a", "Maybe this happens because the module loads late.")).cause is None


def test_link_to_a_comment_in_another_thread_sets_refers_to():
    comment_url = "https://github.com/acme/tool/issues/3#issuecomment-55"
    assert parse_problem(("user-a", f"Use the workaround in {comment_url}")).refers_to == comment_url


def test_reporters_action_in_a_closing_comment_is_a_proposed_fix():
    reply_text = "I had to load the module first."
    resolution = parse_resolution(
        ("reporter-a", f"{reply_text}\n\nClosing."), state="closed", closed="2024-01-19T10:00:01Z"
    )
    assert (resolution.status, get_texts(resolution.steps)) == ("proposed", [reply_text])


def test_mistake_found_by_the_reporter_is_a_confirmed_fix():
    reply_text = "Never mind, I forgot to load the module."
    resolution = parse_resolution(("reporter-a", reply_text), state="closed")
    assert (resolution.status, get_texts(resolution.steps)) == ("confirmed", [reply_text])


def test_answer_without_a_cue_is_proposed_after_thanks_and_closing():
    answer = "The node only appears at start-up once `accel.ko` is loaded."
    replies = [("maintainer-a", answer), ("reporter-a", "Ah, thanks!")]
    resolution = parse_resolution(*replies, state="closed", closed="2024-01-19T11:00:00Z")
    assert (resolution.status, get_texts(resolution.steps)) == ("proposed", [answer])


@pytest.mark.parametrize("state", ["open", "closed", None])
def test_design_discussion_is_unresolved(state):
    resolution = parse_resolution(
        ("maintainer-a", "I wonder whether the message is clear enough."),
        ("maintainer-b", "We could improve it, but I am not sure that it is worth it."),
        ("user-a", "I would like that too."),
        state=state,
    )
    assert resolution.status == "unresolved"


def test_confirmation_applies_to_a_newer_reply_if_the_advice_already_got_a_response():
    newer_reply = "On that card it is `MODE=2`."
    resolution = parse_resolution(
        ("maintainer-a", "Set `MODE=1`."),
        ("reporter-a", "Where does that go?"),
        ("user-a", newer_reply),
        ("reporter-a", "That worked!"),
    )
    assert (resolution.status, get_texts(resolution.steps)) == ("confirmed", [newer_reply])


@pytest.mark.parametrize("closed_date", ["2024-01-19", "2024-01-19T10:00:00", "last Friday"])
def test_closing_date_in_any_format_is_tolerated(closed_date):
    assert (
        parse_resolution(("maintainer-a", "Update the driver."), state="closed", closed=closed_date).status
        == "proposed"
    )


def test_unrelated_advice_after_the_confirmed_fix_is_not_an_alternative():
    resolution = parse_resolution(
        ("maintainer-a", "Update the driver."),
        ("reporter-a", "That worked! Start-up is slow, though."),
        ("maintainer-a", "You can set `PRELOAD=1` to speed up start-up."),
        ("reporter-a", "Thanks!"),
    )
    assert (get_texts(resolution.steps), resolution.alternatives) == (["Update the driver."], ())
