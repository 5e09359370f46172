"""Schema versions, concurrent writers, and the data that replicas share."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from eval.datasets import synthetic_cases
from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from indexer.store.schema import metadata
from kb.errors import BusyError
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.models.principal import LOCAL_PRINCIPAL
from tests.support.databases import sqlite_only

pytestmark = pytest.mark.slow


def test_migrations_create_the_declared_tables(knowledge_base):
    with knowledge_base.store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_newer_schema_version_is_rejected(knowledge_base, run_cli):
    with knowledge_base.store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    result = run_cli("sources")
    assert result.exit_code == 1
    assert "Upgrade Casebook" in result.output


def test_second_writer_times_out_and_succeeds_after_the_lock_is_released(
    knowledge_base, case_directory, open_replica
):
    replica = open_replica()
    with knowledge_base.begin_write(), pytest.raises(BusyError):
        replica.sync_sources(timeout_seconds=0.1)
    assert replica.sync_sources(timeout_seconds=0)[0].unchanged == 2


def test_concurrent_writers_to_a_new_database_both_add_their_source(database_url, data_directory, tmp_path):
    def add_source(number):
        synthetic_cases.write_cases(tmp_path / str(number), {number: 1})
        directory = tmp_path / f"replica-{number}" if database_url else data_directory
        with closing(KnowledgeBase(directory, database_url=database_url)) as knowledge_base:
            knowledge_base.add_sources([Source(str(number), str(tmp_path / str(number)))])

    with ThreadPoolExecutor() as pool:
        list(pool.map(add_source, (1, 2)))
    with closing(KnowledgeBase(data_directory, database_url=database_url)) as knowledge_base:
        assert len(knowledge_base.get_snapshot().commit.metadata) == 2


def test_replicas_share_conversations_votes_corrections_and_usage(
    knowledge_base, case_directory, open_replica
):
    first = Application(AnswerPipeline(knowledge_base))
    second = Application(AnswerPipeline(open_replica()))
    answer = first.answer_message(f"{synthetic_cases.build_error_message(1)}\n\0", LOCAL_PRINCIPAL)
    second.record_feedback(answer.id, answer.matches[0].id, True, LOCAL_PRINCIPAL)
    second.answer_message("That did not work", LOCAL_PRINCIPAL, conversation=answer.conversation)
    second.corrections.pin_notice(synthetic_cases.build_error_message(1), "Known today \0", LOCAL_PRINCIPAL)
    assert len(first.get_conversation(answer.conversation, LOCAL_PRINCIPAL)) == 2
    assert len(first.answer_message(synthetic_cases.build_error_message(1), LOCAL_PRINCIPAL).notices) == 1
    assert sum(day.questions for day in first.usage.get_daily_counts(LOCAL_PRINCIPAL)) == 2
    assert first.usage.list_most_hit_entries(LOCAL_PRINCIPAL)[0].id == answer.matches[0].id
    assert first.usage.list_spiking_errors(LOCAL_PRINCIPAL) == []
    assert len(first.usage.list_unanswered_errors(LOCAL_PRINCIPAL)) <= 1
    assert len(list(first.usage.export_labelled_queries(LOCAL_PRINCIPAL))) == 1
    assert second.delete_pastes(LOCAL_PRINCIPAL) == 3


@sqlite_only
def test_removed_source_leaves_no_text_in_the_database_files(knowledge_base, case_directory, data_directory):
    def read_database_files():
        return b"".join(path.read_bytes() for path in data_directory.glob("casebook.db*"))

    assert synthetic_cases.build_error_message(1).encode() in read_database_files()
    knowledge_base.remove_source("cases")
    assert synthetic_cases.build_error_message(1).encode()[:12] not in read_database_files()
