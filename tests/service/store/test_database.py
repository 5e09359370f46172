"""The activity database: its schema, durability and independence from the knowledge database."""

import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from indexer.store.schema import metadata
from tests.support.conversation_corpus import (
    ADMIN,
    LEASE,
    LEASE_URL,
    TRAY_URL,
    USER,
)

WRITE_AND_KILL_SCRIPT = """
import os, sys
from pathlib import Path
from indexer.knowledge_base import KnowledgeBase
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.models.principal import LOCAL_PRINCIPAL

application = Application(AnswerPipeline(KnowledgeBase(Path(sys.argv[1]))))
for _ in range(20):
    answer = application.answer_message(sys.argv[2], LOCAL_PRINCIPAL)
    application.record_feedback(answer.id, answer.matches[0].id, True, LOCAL_PRINCIPAL)
application.corrections.pin_notice(sys.argv[2], str(os.getpid()), LOCAL_PRINCIPAL)
os.kill(os.getpid(), 9)
"""


def test_migrations_create_the_declared_tables(starter_pipeline):
    with starter_pipeline.activity_database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.slow
def test_acknowledged_writes_of_two_killed_processes_are_durable(application, data_directory):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITE_AND_KILL_SCRIPT, data_directory, LEASE])
        for _ in range(2)
    ]
    assert [writer.wait() for writer in writers] == [-9, -9]
    assert [
        (entry_usage.url, entry_usage.hits, entry_usage.helped)
        for entry_usage in application.usage.list_most_hit_entries(ADMIN)
    ] == [(LEASE_URL, 40, 40)]
    assert {notice.text for notice in application.answer_message(LEASE, ADMIN).notices} == {
        str(writer.pid) for writer in writers
    }


def test_activity_writes_succeed_while_a_sync_locks_the_knowledge_database(application):
    application.answer_message(LEASE, USER)
    with application.pipeline.knowledge_base.store.engine.connect() as sync_connection:
        sync_connection.execute(text("BEGIN IMMEDIATE"))
        answer = application.answer_message(LEASE, USER)
        application.record_feedback(answer.id, answer.matches[0].id, True, USER)
        application.corrections.hide_entry(TRAY_URL, ADMIN)
    assert application.usage.get_daily_counts(ADMIN)[-1].confirmed_helpful == 1
