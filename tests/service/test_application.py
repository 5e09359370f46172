"""The Application facade: access to pastes, redaction and concurrency."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kb.errors import NotFoundError
from service.application import Application
from service.models.principal import LOCAL_PRINCIPAL, Forbidden
from tests.support import application_fixtures
from tests.support.conversation_corpus import (
    ADMIN,
    OTHER_USER,
    PASSWORD,
    SENSITIVE_LOG,
    USER,
    read_database_bytes,
    send_messages,
)

# This module has no conftest of its own, so it binds the shared fixtures here.
application = application_fixtures.application
corpus_directory = application_fixtures.corpus_directory

BLOCKED_QUERY_COUNT = 6


@pytest.mark.slow
def test_blocked_queries_do_not_block_a_new_query(starter_pipeline, monkeypatch):
    answer_query = starter_pipeline.answer_query
    blocked_queries = threading.Semaphore(0)
    unblock_event = threading.Event()

    def answer_or_block(paste, *arguments, **options):
        if "blocked" in paste.text:
            blocked_queries.release()
            unblock_event.wait(60)
        return answer_query(paste, *arguments, **options)

    monkeypatch.setattr(starter_pipeline, "answer_query", answer_or_block)
    application = Application(starter_pipeline)
    with ThreadPoolExecutor(BLOCKED_QUERY_COUNT) as pool:
        futures = [
            pool.submit(application.answer_message, "error: blocked", LOCAL_PRINCIPAL)
            for _ in range(BLOCKED_QUERY_COUNT)
        ]
        try:
            assert all(blocked_queries.acquire(timeout=30) for _ in futures)
            assert application.answer_message("neuron-ls: command not found", LOCAL_PRINCIPAL).matches
            assert not any(future.done() for future in futures)
        finally:
            unblock_event.set()


def test_paste_is_visible_only_to_its_owner_and_administrators(application):
    answer = application.answer_message(SENSITIVE_LOG, USER)
    assert application.get_turn(answer.id, USER).answer == answer
    assert "narwhal" in application.get_turn(answer.id, ADMIN).text
    assert "narwhal" not in repr(application.get_turn(answer.id, OTHER_USER))
    assert application.list_recent_turns(OTHER_USER) == []
    for operation in (application.get_conversation, application.delete_conversation):
        with pytest.raises(NotFoundError):
            operation(answer.conversation, OTHER_USER)
    for operation in (
        application.usage.list_unanswered_errors,
        application.usage.export_labelled_queries,
        application.delete_pastes,
    ):
        with pytest.raises(Forbidden):
            operation(OTHER_USER)


def test_credentials_are_redacted_from_the_database_and_the_issue_report(application, data_directory):
    answer = send_messages(application, SENSITIVE_LOG, f"didn't work, password={PASSWORD}", SENSITIVE_LOG)
    report = application.build_issue_report(answer, application.get_turn(answer.id, USER).text)
    assert (
        b"narwhal" in read_database_bytes(data_directory),
        PASSWORD.encode() in read_database_bytes(data_directory),
    ) == (True, False)
    assert ("narwhal" in report, PASSWORD in report) == (True, False)


def test_issue_report_redacts_personal_data_and_fences_the_paste(application):
    error = "OSError: ``` @team cannot open /home/reporter-a/x for reporter-a@corp.example"
    report = application.build_issue_report(application.answer_message(error, USER))
    assert "````\nOSError: ``` @team cannot open ~/x for [e-mail]\n````" in report
    assert "reporter-a" not in report
