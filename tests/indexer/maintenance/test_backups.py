"""Backup, restore, migration to PostgreSQL, and the checks of `casebook doctor`."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import JSON, Boolean, Float, Integer, LargeBinary, insert, select

from eval.benchmarks.crash_test import get_model_directory
from eval.datasets import synthetic_cases
from indexer.knowledge_base import KnowledgeBase
from indexer.maintenance.backups import create_backup
from indexer.models.source_events import Source
from indexer.store.database import SCHEMA_VERSIONS
from indexer.store.schema import KNOWLEDGE_TABLES
from indexer.store.transfer import open_database_engines
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.auth.tokens import TokenStore, hash_secret
from service.models.principal import LOCAL_PRINCIPAL
from service.store.database import ActivityDatabase
from tests.support.databases import DUMP_DIRECTORY, query_case_revision, sqlite_only

pytestmark = pytest.mark.slow

DUMP_PATHS = sorted(DUMP_DIRECTORY.glob("*.sql"))
# These knowledge tables have rows only after tuning, or with a large number of threads.
MODEL_TABLES = ("encoders", "projections")


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "backup.db"


def get_sample_value(column):
    values_by_type = {JSON: ["a"], Boolean: True, Integer: 7, Float: 4e9 + 0.125, LargeBinary: b"\x00\xff"}
    for column_type, value in values_by_type.items():
        if isinstance(column.type, column_type):
            return value
    return "é"


def iter_unsynced_tables(knowledge_base):
    """Yield each table that a sync of two cases does not write, with a connection in a transaction."""
    with open_database_engines(knowledge_base.store.engine, knowledge_base.data_directory) as engines:
        for table in engines.list_tables():
            if table.name not in KNOWLEDGE_TABLES or table.name in MODEL_TABLES:
                with engines.get_engine(table).begin() as connection:
                    yield table, connection


def populate_unsynced_tables(knowledge_base):
    for table, connection in iter_unsynced_tables(knowledge_base):
        connection.execute(insert(table), {column.name: get_sample_value(column) for column in table.c})


def clear_unsynced_tables(knowledge_base):
    for table, connection in iter_unsynced_tables(knowledge_base):
        connection.execute(table.delete())


def read_tables(knowledge_base):
    """Return the rows of each table, except what a copy resets: revision ids, identity and change log."""
    rows_by_table = {}
    with open_database_engines(knowledge_base.store.engine, knowledge_base.data_directory) as engines:
        for table in engines.list_tables():
            columns = [
                column for column in table.c if column.name not in ("revision_id", "previous_revision_id")
            ]
            with engines.get_engine(table).connect() as connection:
                rows = connection.execute(select(*columns))
                rows_by_table[table.name] = sorted(str(row) for row in rows if row[0] != "identity")
    del rows_by_table["changes"]
    return rows_by_table


def run_doctor(run_cli):
    """Return the exit code of `casebook doctor`, and the health of each check by name."""
    result = run_cli("doctor", "--json")
    return result.exit_code, {check["name"]: check["health"] for check in json.loads(result.stdout)}


def test_restore_recovers_every_table(knowledge_base, case_directory, run_cli, backup_path):
    populate_unsynced_tables(knowledge_base)
    before = read_tables(knowledge_base)
    assert {table for table, rows in before.items() if not rows} <= {"facts"}
    assert run_cli("backup", backup_path).exit_code == 0
    assert backup_path.stat().st_mode & 0o077 == 0
    knowledge_base.remove_source("cases")
    clear_unsynced_tables(knowledge_base)
    assert run_cli("restore", backup_path, "--yes").exit_code == 0
    assert read_tables(knowledge_base) == before


def test_server_loads_a_restored_database_without_reusing_revision_ids(
    knowledge_base, case_directory, run_cli, backup_path, open_replica, tmp_path, monkeypatch
):
    synthetic_cases.write_cases(tmp_path / "private", {8: 1, 9: 1})
    with closing(KnowledgeBase(tmp_path / "other")) as other:
        other.add_sources([Source("private", str(tmp_path / "private"))])
        create_backup(other, backup_path)
    server = open_replica()
    old_revision_ids = server.get_snapshot().commit.metadata.revision_ids.tolist()
    server.indexes.start_refresher()
    monkeypatch.setattr("indexer.search.manager.REBUILD_TIMEOUT_SECONDS", 60)
    run_cli("restore", backup_path, "--yes")
    assert server.store.entries.get_without_body(old_revision_ids) == {}
    assert [query_case_revision(server, number) for number in (8, 1)] == [1, None]
    knowledge_base.add_sources([Source("cases", str(case_directory))])
    assert [query_case_revision(knowledge_base, number) for number in (8, 1)] == [1, 1]


def test_backup_does_not_wait_for_the_write_lock(knowledge_base, case_directory, run_cli, backup_path):
    with knowledge_base.begin_write():
        assert "2 entries" in run_cli("backup", backup_path).output


def test_token_revoked_after_the_backup_stays_revoked(knowledge_base, case_directory, run_cli, backup_path):
    token_store = TokenStore(ActivityDatabase(knowledge_base))
    secret = token_store.create_token("reporter-a")
    run_cli("backup", backup_path)
    token_store.revoke_token("reporter-a")
    assert run_cli("restore", backup_path, "--yes").exit_code == 0
    assert token_store.find_principal(hash_secret(secret)) is None


@sqlite_only
def test_nothing_is_overwritten_without_confirmation_or_from_an_invalid_backup(
    knowledge_base, case_directory, run_cli, backup_path, tmp_path
):
    run_cli("backup", backup_path)
    valid_backup = backup_path.read_bytes()
    identity = knowledge_base.store.change_log.get_position().identity
    assert "already exists" in run_cli("backup", backup_path).output
    assert "No such file" in run_cli("backup", tmp_path / "nowhere" / "b.db").output
    assert run_cli("restore", backup_path, input="n\n").exit_code == 1
    for invalid_backup in (b"", b"not a database" * 99, valid_backup[: len(valid_backup) // 2]):
        backup_path.write_bytes(invalid_backup)
        assert "Nothing changed" in run_cli("restore", backup_path, "--yes").output
    assert knowledge_base.store.change_log.get_position().identity == identity


@sqlite_only
def test_doctor_detects_a_corrupt_database_and_restore_repairs_it(
    knowledge_base, case_directory, run_cli, backup_path, data_directory
):
    run_cli("backup", backup_path)
    knowledge_base.close()
    with (data_directory / "casebook.db").open("r+b") as file:
        file.seek(4096 * 3)
        file.write(b"\xff" * 4096 * 8)
    exit_code, checks = run_doctor(run_cli)
    assert (exit_code, checks["database"]) == (1, "fault")
    assert run_cli("restore", backup_path, "--yes").exit_code == 0
    exit_code, _ = run_doctor(run_cli)
    assert exit_code == 0
    assert "--case 1" in run_cli("ask", synthetic_cases.build_error_message(1)).output


@sqlite_only
def test_restore_uses_the_default_encoder_when_the_model_directory_is_missing(
    case_directory, open_replica, run_cli, backup_path, tmp_path
):
    model_directory = tmp_path / "tuned"
    model_directory.symlink_to(get_model_directory())
    open_replica(str(model_directory)).sync_sources()
    run_cli("backup", backup_path)
    model_directory.unlink()
    assert "default one takes its place" in run_cli("restore", backup_path, "--yes").output
    _, checks = run_doctor(run_cli)
    assert checks["vectors"] == "ok"


def test_doctor_rebuilds_missing_indexes_and_reports_missing_vectors(
    knowledge_base, case_directory, run_cli, data_directory
):
    exit_code, checks = run_doctor(run_cli)
    assert (exit_code, {checks[name] for name in checks if name != "folder"}) == (0, {"ok"})
    shutil.rmtree(data_directory / "index")
    knowledge_base.store.vectors.delete_unused("another model")
    _, checks = run_doctor(run_cli)
    assert {"indexes": "repaired", "vectors": "warning"}.items() <= checks.items()


@sqlite_only
@pytest.mark.parametrize(
    ("settings_text", "expected_health"),
    [("RATE_LIMIT=many", "fault"), ("TRUST_LOOPBACK=1\nCASEBOOK_PUBLIC_URL=https://kb.example", "warning")],
)
def test_doctor_detects_invalid_access_settings(
    knowledge_base, run_cli, data_directory, settings_text, expected_health
):
    (data_directory / "casebook.env").write_text(f"CASEBOOK_{settings_text}")
    _, checks = run_doctor(run_cli)
    assert checks["access"] == expected_health


def test_doctor_detects_a_missing_table_and_a_corrupt_entry(knowledge_base, case_directory, run_cli):
    with knowledge_base.store.engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE votes")
        connection.exec_driver_sql("UPDATE entries SET head = '{}'")
    exit_code, checks = run_doctor(run_cli)
    assert (exit_code, checks["database"], checks["entries"]) == (1, "fault", "fault")


@sqlite_only
def test_migration_to_postgres_copies_every_table(
    knowledge_base, case_directory, run_cli, postgres, monkeypatch, tmp_path
):
    populate_unsynced_tables(knowledge_base)
    before = read_tables(knowledge_base)
    url = postgres.create_schema()
    monkeypatch.setenv("CASEBOOK_DATABASE_URL", url)
    assert "casebook migrate" in run_cli("ask", "anything").output
    assert run_cli("migrate").exit_code == 0
    assert "already holds" in run_cli("migrate").output
    with closing(KnowledgeBase(tmp_path / "replica", database_url=url)) as replica:
        assert read_tables(replica) == read_tables(knowledge_base) == before
        synthetic_cases.write_cases(tmp_path / "more", {3: 1})
        replica.add_sources([Source("more", str(tmp_path / "more"))])
        assert len(replica.get_snapshot().commit.metadata) == 3


def test_latest_schema_version_has_a_dump():
    dumped_versions = [dump_path.stem for dump_path in DUMP_PATHS]
    assert SCHEMA_VERSIONS[-1] in dumped_versions, "Run `python -m tests.indexer.store.formats.dump`"


@pytest.mark.parametrize("dump_path", DUMP_PATHS, ids=lambda dump_path: dump_path.stem)
def test_each_released_schema_version_opens_and_restores(dump_path, knowledge_base, run_cli, tmp_path):
    directory = tmp_path / "released"
    directory.mkdir()
    with closing(sqlite3.connect(directory / "casebook.db")) as connection:
        connection.executescript(dump_path.read_text())
    assert run_cli("restore", directory / "casebook.db").exit_code == 0
    (turn,) = Application(AnswerPipeline(knowledge_base)).list_recent_turns(LOCAL_PRINCIPAL)
    assert synthetic_cases.find_quoted_case(str(turn.answer.matches[0])) == (1, 1)
    with closing(KnowledgeBase(directory)) as upgraded:
        assert query_case_revision(upgraded, 1) == query_case_revision(knowledge_base, 1) == 1
