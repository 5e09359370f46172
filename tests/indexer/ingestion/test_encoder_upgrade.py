"""Upgrade of a database with schema version 0006, whose default encoder was a transformer."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from eval.datasets import synthetic_cases
from indexer.encoders.loading import DEFAULT_ENCODER, load_encoder
from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from kb.errors import CasebookError
from tests.support.databases import DUMP_DIRECTORY, query_case_revision, sqlite_only
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, sqlite_only]

PREVIOUS_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def create_old_database(data_directory, database_url):
    """A function that loads the 0006 dump into `data_directory` and overrides its `properties`."""

    def create_database(**properties):
        data_directory.mkdir()
        with closing(sqlite3.connect(data_directory / "casebook.db")) as connection, connection:
            connection.executescript((DUMP_DIRECTORY / "0006.sql").read_text())
            connection.executemany("REPLACE INTO properties VALUES (?, ?)", properties.items())

    return create_database


def get_properties(data_directory):
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        return knowledge_base.store.change_log.get_properties()


def fail_encoder_loading(monkeypatch, unloadable_name):
    def load_or_fail(name):
        if name == unloadable_name:
            raise CasebookError(f"{name} is not available.")
        return load_encoder(name)

    monkeypatch.setattr("indexer.store.encoders.load_encoder", load_or_fail)


def test_first_query_upgrades_to_the_default_encoder(create_old_database, data_directory, run_cli):
    create_old_database()
    result = run_cli("ask", "--json", synthetic_cases.build_error_message(1))
    assert json.loads(result.stdout)["verdict"] == "known"
    properties = get_properties(data_directory)
    assert properties["encoder"] == DEFAULT_ENCODER and "pending_encoder" not in properties


@pytest.mark.parametrize("can_load_previous", [True, False])
def test_server_answers_before_and_after_the_upgrade(
    create_old_database, data_directory, monkeypatch, can_load_previous
):
    create_old_database()
    if not can_load_previous:
        fail_encoder_loading(monkeypatch, PREVIOUS_ENCODER)
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        knowledge_base.indexes.start_refresher()
        assert query_case_revision(knowledge_base, 1) == 1
        assert knowledge_base.get_snapshot().commit.encoder == PREVIOUS_ENCODER
        knowledge_base.start_encoder_upgrade()
        wait_until(
            lambda: knowledge_base.get_snapshot().commit.encoder == DEFAULT_ENCODER,
            "the index uses the default encoder",
        )
        assert knowledge_base.get_snapshot().commit.vectors.index.ntotal > 0
        assert query_case_revision(knowledge_base, 1) == 1


def test_previous_encoder_is_used_while_the_default_cannot_be_loaded(
    create_old_database, data_directory, monkeypatch, tmp_path
):
    create_old_database()
    fail_encoder_loading(monkeypatch, DEFAULT_ENCODER)
    synthetic_cases.write_cases(tmp_path / "more", {2: 1})
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        knowledge_base.add_sources([Source("more", str(tmp_path / "more"))])
        assert query_case_revision(knowledge_base, 2) == 1
    properties = get_properties(data_directory)
    assert (properties["encoder"], properties["pending_encoder"]) == (PREVIOUS_ENCODER, DEFAULT_ENCODER)


def test_explicitly_configured_encoder_is_kept_when_the_setting_is_removed(
    create_old_database, data_directory, run_cli, monkeypatch
):
    create_old_database()
    monkeypatch.setenv("CASEBOOK_ENCODER", PREVIOUS_ENCODER)
    run_cli("ask", synthetic_cases.build_error_message(1))
    monkeypatch.delenv("CASEBOOK_ENCODER")
    run_cli("ask", synthetic_cases.build_error_message(1))
    assert get_properties(data_directory)["encoder"] == PREVIOUS_ENCODER


def test_tuned_encoder_is_kept_and_undo_selects_the_default_encoder(
    create_old_database, data_directory, run_cli
):
    create_old_database(encoder="/models/tuned-1", before_tuning=json.dumps([{"encoder": PREVIOUS_ENCODER}]))
    properties = get_properties(data_directory)
    assert properties["encoder"] == "/models/tuned-1" and "pending_encoder" not in properties
    assert run_cli("tune", "--undo").exit_code == 0
    assert get_properties(data_directory)["encoder"] == DEFAULT_ENCODER


def test_queries_do_not_retry_a_failed_download_but_a_sync_does(
    create_old_database, data_directory, run_cli, monkeypatch
):
    create_old_database()
    with monkeypatch.context() as patch:
        fail_encoder_loading(patch, DEFAULT_ENCODER)
        assert run_cli("ask", synthetic_cases.build_error_message(1)).exit_code == 0
    run_cli("ask", synthetic_cases.build_error_message(1))
    assert get_properties(data_directory)["encoder"] == PREVIOUS_ENCODER
    run_cli("sync")
    assert get_properties(data_directory)["encoder"] == DEFAULT_ENCODER


def test_index_files_without_a_projection_are_not_rebuilt(knowledge_base, tmp_path):
    synthetic_cases.write_cases(tmp_path / "cases", {1: 1})
    knowledge_base.add_sources([Source("cases", str(tmp_path / "cases"))])
    [archive_path] = knowledge_base.data_directory.glob("index/*/*.npz")
    with np.load(archive_path) as archive:
        arrays = {name: array for name, array in archive.items() if name != "projection"}
    np.savez(archive_path, **arrays)
    with closing(KnowledgeBase(knowledge_base.data_directory)) as reopened:
        assert reopened.get_snapshot().commit_id == archive_path.name
        assert query_case_revision(reopened, 1) == 1
