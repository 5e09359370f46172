"""Storage, deletion and expiry of pastes."""

import time

import pytest

from indexer.models.scope import UNRESTRICTED_SCOPE
from kb.errors import NotFoundError
from tests.support.conversation_corpus import (
    ADMIN,
    LEASE,
    OTHER_USER,
    SENSITIVE_LOG,
    UNKNOWN,
    USER,
    read_database_bytes,
    send_messages,
)


def test_only_an_excerpt_of_a_long_log_is_stored(application):
    log = "".join(f"step {number} of the narwhal job is done\n" for number in range(20_000)) + LEASE
    excerpt = application.get_turn(application.answer_message(log, USER).id, USER).text
    assert (LEASE in excerpt, len(excerpt) <= 16_000) == (True, True)


def test_text_with_a_lone_surrogate_is_answered_and_stored(application):
    answer = send_messages(application, f"{LEASE} \udcff", "why? \udcff")
    assert len(application.get_conversation(answer.conversation, USER)) == 2


def test_deleted_paste_is_erased_but_its_link_and_count_remain(application, data_directory):
    answer = send_messages(application, SENSITIVE_LOG, "why?")
    assert application.delete_conversation(answer.conversation, USER) == 2
    assert b"narwhal" not in read_database_bytes(data_directory)
    assert (
        application.get_shared_answer(answer.id, UNRESTRICTED_SCOPE).verdict,
        application.usage.get_daily_counts(ADMIN)[-1].questions,
    ) == ("known", 1)


def test_paste_expires_together_with_its_follow_ups(application, data_directory, monkeypatch):
    start_time = time.time()
    first = application.answer_message(SENSITIVE_LOG, USER)
    monkeypatch.setattr(time, "time", lambda: start_time + 29 * 86_400)
    application.answer_message("why?", USER, conversation=first.conversation)
    monkeypatch.setattr(time, "time", lambda: start_time + 31 * 86_400)
    assert application.get_turn(first.id, USER).text is None
    with pytest.raises(NotFoundError):
        application.answer_message("why?", USER, conversation=first.conversation)
    application.delete_expired_pastes()
    assert b"narwhal" not in read_database_bytes(data_directory)


def test_zero_retention_keeps_links_and_votes_but_disables_follow_ups(
    create_replica, data_directory, monkeypatch
):
    monkeypatch.setenv("CASEBOOK_KEEP_PASTES_DAYS", "0")
    application = create_replica()
    answer = send_messages(application, SENSITIVE_LOG, "that didn't work")
    assert "keeps no pastes" in answer.reply
    application.answer_message("that worked", USER, conversation=answer.conversation)
    assert b"narwhal" not in read_database_bytes(data_directory)
    assert application.get_shared_answer(answer.id, UNRESTRICTED_SCOPE).verdict == "known"
    assert (
        application.usage.get_daily_counts(ADMIN)[-1].confirmed_helpful,
        list(application.usage.export_labelled_queries(ADMIN)),
    ) == (1, [])


def test_pastes_command_lists_and_deletes_pastes(application, run_cli):
    application.answer_message(LEASE, USER)
    application.answer_message(UNKNOWN, OTHER_USER)
    assert run_cli("pastes", "forget", "--asker", USER.name).stdout == "Deleted 1 message.\n"
    output = run_cli("pastes", "list").stdout
    assert (LEASE in output, UNKNOWN in output) == (False, True)
    assert run_cli("pastes", "forget").exit_code == 2
