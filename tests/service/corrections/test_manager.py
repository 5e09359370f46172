"""Corrections and notices, and their effect on answers."""

import copy

import pytest

from indexer.models.scope import UNRESTRICTED_SCOPE
from kb.errors import CasebookError, NotFoundError
from kb.paste import parse_paste
from service.models.principal import Forbidden
from tests.support.conversation_corpus import (
    ADMIN,
    CASES,
    GUEST,
    LEASE,
    LEASE_URL,
    QUOTA,
    QUOTA_URL,
    THREADS,
    TRAY,
    TRAY_URL,
    UNKNOWN,
    USER,
    get_match_urls,
    get_step_texts,
    write_cases,
    write_threads,
)


def test_hidden_entry_is_excluded_on_every_replica_until_undone(application, create_replica):
    replica = create_replica()
    earlier_answer = replica.answer_message(LEASE, USER)
    hide_correction = application.corrections.hide_entry(LEASE_URL, ADMIN)
    answer = replica.pipeline.answer_query(parse_paste(LEASE))
    assert (LEASE_URL in get_match_urls(answer), len(answer.matches)) == (False, len(earlier_answer.matches))
    assert replica.get_shared_answer(earlier_answer.id, UNRESTRICTED_SCOPE).verdict == "unknown"
    with pytest.raises(NotFoundError):
        replica.get_entry(LEASE_URL, UNRESTRICTED_SCOPE)
    application.corrections.undo_correction(hide_correction.id, ADMIN)
    assert get_match_urls(replica.answer_message(LEASE, USER))[0] == LEASE_URL
    assert [
        (correction.state, correction.made_by, correction.undone_by)
        for correction in application.corrections.list_corrections(ADMIN)
    ] == [("undone", ADMIN.name, ADMIN.name)]


def test_hiding_every_step_of_a_remedy_promotes_the_next_remedy(application):
    first_step, second_step = get_step_texts(application.answer_message(LEASE, USER))
    application.corrections.hide_step(LEASE_URL, second_step, ADMIN)
    assert get_step_texts(application.answer_message(LEASE, USER)) == [first_step]
    application.corrections.hide_step(LEASE_URL, first_step, ADMIN)
    answer = application.answer_message(LEASE, USER)
    assert (get_step_texts(answer), answer.matches[0].resolution.status) == (
        ["Restart the coordinator pool."],
        "proposed",
    )


def test_step_inherited_from_a_duplicate_can_be_hidden(application):
    answer = application.answer_message(f"Bluebird: {QUOTA}", USER)
    assert "quotactl" in get_step_texts(answer)[0]
    application.corrections.hide_step(answer.matches[0].id, get_step_texts(answer)[0], ADMIN)
    assert "quotactl" not in repr(application.answer_message(f"Bluebird: {QUOTA}", USER))


@pytest.mark.slow
def test_picked_comment_remains_the_fix_until_it_is_deleted(application, editable_corpus_directory):
    application.corrections.pick_fix(TRAY_URL, 2, ADMIN)
    (step,) = application.answer_message(TRAY, USER).matches[0].resolution.steps
    assert (step.text, step.citation.author) == ("The rubber on mine was worn smooth.", "reporter-b")

    threads = copy.deepcopy(THREADS)
    threads[0]["comments"][1]["body"] = "The rubber on mine was worn right through."
    write_threads(editable_corpus_directory / "tracker", threads)
    application.pipeline.knowledge_base.sync_sources(["tracker"])
    assert get_step_texts(application.answer_message(TRAY, USER)) == [
        "The rubber on mine was worn right through."
    ]

    del threads[0]["comments"][1]
    write_threads(editable_corpus_directory / "tracker", threads)
    application.pipeline.knowledge_base.sync_sources(["tracker"])
    assert "rubber" not in repr(application.answer_message(TRAY, USER))


def test_hidden_step_stays_hidden_after_the_entry_is_edited(application, editable_corpus_directory):
    application.corrections.hide_step(LEASE_URL, "Run `sudo rm -rf /var/lib/ledger`.", ADMIN)
    write_cases(
        editable_corpus_directory / "cases",
        {"lease": CASES["lease"].replace("1. Release", "1. Stop it.\n2. Release")},
    )
    application.pipeline.knowledge_base.sync_sources(["cases"])
    assert [step.split()[0] for step in get_step_texts(application.answer_message(LEASE, USER))] == [
        "Stop",
        "Release",
    ]


def test_excluded_error_does_not_affect_other_errors_of_the_entry(application):
    similar_error = LEASE.replace("retired", "busy")
    assert get_match_urls(application.answer_message(similar_error, USER))[0] == LEASE_URL
    application.corrections.exclude_error(LEASE_URL, f"2026-03-01 10:00:00 {similar_error}", ADMIN)
    assert LEASE_URL not in get_match_urls(application.answer_message(similar_error, USER))
    assert get_match_urls(application.answer_message(LEASE, USER))[0] == LEASE_URL


def test_notice_is_shown_for_its_error_until_it_expires(application, monkeypatch):
    application.corrections.pin_notice(
        "flux gasket <*> has sublimated", "Outage, we are on it.", ADMIN, hours=1
    )
    assert [notice.text for notice in application.answer_message(UNKNOWN, GUEST).notices] == [
        "Outage, we are on it."
    ]
    assert application.answer_message(LEASE, GUEST).notices == ()
    monkeypatch.setattr("service.models.correction.get_utc_timestamp", lambda: "9999")
    assert application.answer_message(UNKNOWN, GUEST).notices == ()


def test_internal_notice_is_hidden_from_guests(application):
    application.corrections.pin_notice(UNKNOWN, "The vendor broke it.", ADMIN, internal=True)
    answer = application.answer_message(UNKNOWN, USER)
    assert len(answer.notices) == 1
    assert (
        application.answer_message(UNKNOWN, GUEST).notices
        == application.get_shared_answer(answer.id, GUEST.scope).notices
        == ()
    )


@pytest.mark.parametrize(
    ("error", "text", "hours"),
    [("<*>", "All", 1), (UNKNOWN, " ", 1), (UNKNOWN, "x", 0), (UNKNOWN, "x", float("nan"))],
)
def test_notice_requires_an_error_a_text_and_a_positive_duration(application, error, text, hours):
    with pytest.raises(CasebookError):
        application.corrections.pin_notice(error, text, ADMIN, hours=hours)


def test_corrections_require_an_administrator(application):
    with pytest.raises(Forbidden):
        application.corrections.hide_entry(LEASE_URL, USER)
    with pytest.raises(Forbidden):
        application.corrections.pin_notice(LEASE, "Mine", USER)
    with pytest.raises(Forbidden):
        application.corrections.undo_correction(application.corrections.hide_entry(LEASE_URL, ADMIN).id, USER)


def test_correct_command_applies_lists_and_undoes_corrections(application, run_cli):
    run_cli("correct", "hide-step", LEASE_URL, "2")
    run_cli("correct", "pick-fix", f"{TRAY_URL}#issuecomment-2")
    run_cli("correct", "notice", "export lease", "Known outage.", "--hours", "2")
    run_cli("correct", "hide", QUOTA_URL)
    run_cli("correct", "not-this-error", TRAY_URL, UNKNOWN)
    output = run_cli("ask", LEASE).stdout
    assert ("Notice: Known outage." in output, "rm -rf" in output) == (True, False)
    assert "rubber" in get_step_texts(application.answer_message(TRAY, USER))[0]
    run_cli("correct", "undo", 1)
    assert "rm -rf" in run_cli("ask", LEASE).stdout
    assert run_cli("correct", "log").stdout.count(", active;") == 4
    assert "names 0 steps" in run_cli("correct", "hide-step", LEASE_URL, "9").stderr
