"""Background refresh of a server's indexes while another process writes."""

import threading

import pytest

from eval.benchmarks.crash_test import get_model_directory
from eval.datasets import synthetic_cases
from indexer.encoders.loading import DEFAULT_ENCODER
from indexer.encoders.static import StaticEncoder
from indexer.models.source_events import Checkpoint
from indexer.search import replay
from kb.entries import Entry
from tests.support.databases import postgres_only, query_case_revision
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def start_serving(knowledge_base):
    """Open the indexes of `knowledge_base` and start its refresher, as a server does, and return it."""
    knowledge_base.get_snapshot()
    knowledge_base.indexes.start_refresher()
    return knowledge_base


def build_thread(number):
    return Entry(
        str(number),
        "thread",
        "Report",
        f"https://git.example/{number}",
        synthetic_cases.build_error_message(number),
    )


def test_server_sees_checkpointed_entries_of_a_running_sync(knowledge_base, case_directory, open_replica):
    server = start_serving(open_replica())

    def generate_events(_):
        yield from (build_thread(3), Checkpoint("1"))
        wait_until(lambda: len(server.get_snapshot().commit.metadata) == 3, "the server has 3 entries")

    assert knowledge_base.apply_events("cases", generate_events).added == 1


@postgres_only
def test_query_does_not_wait_for_a_replay(knowledge_base, case_directory, open_replica, monkeypatch):
    server = start_serving(open_replica())
    replay_started = threading.Event()
    resume_event = threading.Event()
    analyze_entry = replay.analyze_entry

    def analyze_after_resume(*arguments):
        if threading.current_thread() is not threading.main_thread():
            replay_started.set()
            resume_event.wait(60)
        return analyze_entry(*arguments)

    monkeypatch.setattr(replay, "analyze_entry", analyze_after_resume)
    synthetic_cases.write_cases(case_directory, {1: 1, 3: 1})
    knowledge_base.sync_sources()
    assert replay_started.wait(60)
    revisions_during_replay = [query_case_revision(server, number) for number in (1, 2, 3)]
    resume_event.set()
    assert revisions_during_replay == [1, None, None]
    wait_until(lambda: query_case_revision(server, 3) == 1, "the server matches case 3")


@postgres_only
def test_new_replica_reuses_the_stored_vectors(case_directory, open_replica, monkeypatch):
    monkeypatch.delattr(StaticEncoder, "encode")
    replica = open_replica()
    replica.sync_sources()
    assert len(set(replica.get_snapshot().commit.vectors.revision_ids.tolist())) == 2


def test_every_entry_has_vectors_during_an_encoder_change(case_directory, open_replica):
    server = start_serving(open_replica())
    observed_states = set()

    def record_state(*_):
        """Record the server's state, and return whether it uses the new encoder."""
        commit = server.get_snapshot().commit
        embedded_entry_count = len(set(commit.vectors.revision_ids.tolist()))
        observed_states.add((commit.encoder, embedded_entry_count, query_case_revision(server, 1)))
        return commit.encoder == get_model_directory()

    open_replica(get_model_directory()).sync_sources(progress=record_state)
    wait_until(record_state, "the server uses the new encoder")
    assert observed_states == {(DEFAULT_ENCODER, 2, 1), (get_model_directory(), 2, 1)}
