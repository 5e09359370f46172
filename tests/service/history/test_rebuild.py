"""Shared links, whose answers are rebuilt for the viewer without the paste."""

from indexer.models.scope import UNRESTRICTED_SCOPE
from tests.support.conversation_corpus import (
    CASES,
    GUEST,
    LEASE,
    LEASE_URL,
    QUOTA,
    QUOTA_URL,
    SENSITIVE_LOG,
    USER,
    get_match_urls,
    get_step_texts,
    write_cases,
)


def test_shared_answer_contains_the_fix_but_not_the_paste(application):
    answer = application.answer_message(SENSITIVE_LOG, USER)
    shared = application.get_shared_answer(answer.id, UNRESTRICTED_SCOPE)
    assert (shared.verdict, get_step_texts(shared)) == ("known", get_step_texts(answer))
    for private_text in ("narwhal", "shard 7", "2.1.7", answer.conversation):
        assert private_text not in repr(shared)
    assert shared.error.environment == {}


def test_shared_answer_omits_the_version_from_the_paste(application, editable_corpus_directory):
    write_cases(
        editable_corpus_directory / "cases",
        {"lease": CASES["lease"].replace("status:", "fixed_in: {torch: 2.3.0}\nstatus:")},
    )
    application.pipeline.knowledge_base.sync_sources(["cases"])
    answer = application.answer_message(SENSITIVE_LOG, USER)
    assert "2.1.7" in answer.matches[0].notes[0]
    assert (
        application.get_shared_answer(answer.id, UNRESTRICTED_SCOPE).matches[0].notes[0]
        == "Fixed in torch 2.3.0."
    )
    assert "2.1.7" not in repr(application.get_shared_answer(answer.id, UNRESTRICTED_SCOPE))


def test_shared_answer_applies_the_viewer_scope_to_duplicates(application):
    answer = application.answer_message(f"Bluebird: {QUOTA}", USER)
    assert "quotactl" in get_step_texts(application.get_shared_answer(answer.id, UNRESTRICTED_SCOPE))[0]
    guest_answer = application.get_shared_answer(answer.id, GUEST.scope)
    assert get_match_urls(guest_answer)[0] == QUOTA_URL
    assert "bluebird" not in repr(guest_answer).lower()
    assert "tickets.example" not in repr(guest_answer)


def test_shared_answer_omits_removed_entries(application):
    answer = application.answer_message(LEASE, USER)
    application.pipeline.knowledge_base.remove_source("cases")
    shared = application.get_shared_answer(answer.id, UNRESTRICTED_SCOPE)
    assert (shared.verdict, LEASE_URL in get_match_urls(shared)) == ("unknown", False)
