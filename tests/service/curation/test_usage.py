"""Usage counts, votes, unanswered errors and exports."""

import json
import time
from dataclasses import astuple
from datetime import date

import pytest

from eval.scoring.queries import read_queries
from kb.case_format.parser import parse_case
from kb.errors import CasebookError, NotFoundError
from tests.support.conversation_corpus import (
    ADMIN,
    GUEST,
    LEASE,
    LEASE_URL,
    OTHER_USER,
    QUOTA,
    TRAY,
    TRAY_URL,
    UNKNOWN,
    USER,
    send_messages,
)


def ask_and_vote(application, text, helped, principal=USER):
    """Ask `text` as `principal`, vote `helped` on the first match, and return the answer."""
    answer = application.answer_message(text, principal)
    application.record_feedback(answer.id, answer.matches[0].id, helped, principal)
    return answer


def test_each_question_is_counted_once_and_counts_survive_paste_deletion(application):
    send_messages(application, LEASE, "why?", "didn't work")
    ask_and_vote(application, LEASE, True)
    application.answer_message(QUOTA, GUEST)
    application.answer_message(UNKNOWN, USER)
    application.delete_pastes(ADMIN)
    assert astuple(application.usage.get_daily_counts(ADMIN)[-1])[1:] == (4, 1, 1, 1, 1)


def test_principal_has_one_vote_and_can_change_it(application):
    answer = ask_and_vote(application, LEASE, True)
    for principal in (USER, USER, OTHER_USER):
        application.record_feedback(answer.id, answer.matches[0].id, False, principal)
    (entry_usage,) = application.usage.list_downvoted_entries(ADMIN)
    assert (entry_usage.url, entry_usage.hits, entry_usage.helped, entry_usage.not_my_problem) == (
        LEASE_URL,
        1,
        0,
        2,
    )


def test_vote_requires_a_match_in_the_scope_of_the_voter(application):
    answer = application.answer_message(LEASE, USER)
    for answer_id, match_id, principal in [
        ("x", "x", USER),
        (answer.id, "x", USER),
        (answer.id, answer.matches[0].id, GUEST),
    ]:
        with pytest.raises(NotFoundError):
            application.record_feedback(answer_id, match_id, True, principal)


def test_entries_are_ordered_by_hit_count(application):
    for text in (TRAY, LEASE, LEASE, UNKNOWN):
        application.answer_message(text, USER)
    assert [
        (entry_usage.url, entry_usage.hits) for entry_usage in application.usage.list_most_hit_entries(ADMIN)
    ] == [
        (LEASE_URL, 2),
        (TRAY_URL, 1),
    ]


def test_unanswered_pastes_are_grouped_by_error_and_can_be_drafted(application):
    application.answer_message(UNKNOWN, USER)
    application.answer_message("2026-03-01 10:00:00 " + UNKNOWN.replace("12", "907"), OTHER_USER)
    ask_and_vote(application, TRAY, False)
    application.answer_message(LEASE, USER)
    groups = application.usage.list_unanswered_errors(ADMIN)
    assert [(group.error.partition(":")[0], group.count, group.askers) for group in groups] == [
        ("ZorbleError", 2, 2),
        ("TrayJamError", 1, 1),
    ]
    draft = parse_case(application.usage.draft_case(groups[0].answer_id, ADMIN), "draft.md", "draft.md")
    assert "flux gasket" in draft.problems[0].symptoms[0]


def test_spike_is_measured_against_the_previous_week(application, monkeypatch):
    start_time = time.time()
    for day in range(8):
        monkeypatch.setattr(time, "time", lambda day=day: start_time + day * 86_500)
        for text in [LEASE] * 3 + [UNKNOWN] * (3 if day == 7 else 0):
            application.answer_message(text, USER)
    assert [(group.error, group.count) for group in application.usage.list_spiking_errors(ADMIN)] == [
        (UNKNOWN, 3)
    ]


def test_csv_export_includes_exactly_the_requested_days(application, run_cli, monkeypatch):
    midnight = (date(2026, 3, 1) - date(1970, 1, 1)).days * 86_400
    for offset_seconds in (-1, 0, 2 * 86_400 - 1, 2 * 86_400):
        monkeypatch.setattr(time, "time", lambda offset_seconds=offset_seconds: midnight + offset_seconds)
        application.answer_message("=" + UNKNOWN, USER)
    monkeypatch.undo()
    assert run_cli("usage", "--csv", "--from", "2026-03-01", "--to", "2026/3/2").stdout.splitlines() == [
        "day,questions,fix_offered,confirmed_helpful,known_unfixed,unknown",
        "2026-03-01,1,0,0,0,1",
        "2026-03-02,1,0,0,0,1",
    ]
    with pytest.raises(CasebookError, match="after its end"):
        application.usage.export_csv(ADMIN, date(2026, 3, 2), date(2026, 3, 1))


def test_feedback_is_exported_as_labelled_queries(application, run_cli, tmp_path):
    answer = application.answer_message(LEASE, USER)
    run_cli("feedback", "fixed", answer.id, answer.matches[0].id)
    ask_and_vote(application, TRAY, False)
    application.answer_message(UNKNOWN, USER)
    exported = run_cli("feedback", "export").stdout
    (tmp_path / "set.jsonl").write_text(exported)
    assert [(query.text, query.relevant) for query in read_queries(tmp_path / "set.jsonl")] == [
        (LEASE, [LEASE_URL]),
        (TRAY, []),
    ]
    assert json.loads(exported.splitlines()[1])["irrelevant"] == [TRAY_URL]


def test_usage_command_lists_unanswered_errors(application, run_cli):
    answer = application.answer_message(UNKNOWN, USER)
    assert f"--draft {answer.id}" in run_cli("usage").stdout
    assert "flux gasket" in run_cli("usage", "--draft", answer.id).stdout
    assert json.loads(run_cli("usage", "--json").stdout)["unanswered"][0]["count"] == 1
