"""Migration of a data directory that the release with schema version 0006 wrote.

It has follow-ups, pending clarifying questions, a deleted paste, tuned weights and a row in every table.
"""

import json
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from pydantic import TypeAdapter
from sqlalchemy import MetaData, insert, select

from indexer.knowledge_base import KnowledgeBase
from indexer.maintenance.backups import open_backup
from indexer.models.source_events import Source
from indexer.store.database import create_sqlite_engine
from indexer.store.postgres import create_postgres_engine
from indexer.store.schema import KNOWLEDGE_TABLES, answers, entries, pastes
from indexer.store.transfer import DatabaseEngines, open_database_engines
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.history.models import PrivateContent, StoredAnswer
from service.models.principal import LOCAL_PRINCIPAL
from tests.support.conversation_corpus import CASES, PARCEL, SPOOL, read_database_bytes, write_cases
from tests.support.databases import DUMP_DIRECTORY, sqlite_only

pytestmark = pytest.mark.slow

RENAMED_TABLES = {"parts": "source_files", "slack_claims": "idempotency_keys"}
RELEASED_ANSWER_COUNT = 11
# The last revision id that the release assigned. Its entry was deleted.
LAST_REVISION_ID = 11


def execute_script(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        # As in the release. Otherwise a page split would leave copies of rows before the migration starts.
        connection.execute("PRAGMA secure_delete=ON")
        connection.executescript(script)


def load_released_files(directory):
    """Create both SQLite files in `directory` from their dumps, and return their paths."""
    paths = (directory / "casebook.db", directory / "desk" / "casebook.db")
    for path, name in zip(paths, ("knowledge", "activity"), strict=True):
        execute_script(path, (DUMP_DIRECTORY / "0006_data_directory" / f"{name}.sql").read_text())
    return paths


def read_rows(engines):
    """Return the rows of each table of `engines` in primary key order, by the table's latest name."""
    rows_by_table = {}
    for table in engines.list_tables():
        table_name = RENAMED_TABLES.get(table.name, table.name)
        engine = engines.knowledge if table_name in KNOWLEDGE_TABLES else engines.activity
        with engine.connect() as connection:
            rows = connection.execute(select(table).order_by(*table.primary_key))
            rows_by_table[table_name] = [tuple(row) for row in rows]
    return rows_by_table


def create_released_database(engine, rows_by_table):
    """Create schema version 0006 in the empty database of `engine`, insert the rows and dispose `engine`."""
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "indexer.store:migrations")
        command.upgrade(config, "0006")
        metadata = MetaData()
        metadata.reflect(connection, only=lambda name, _: name != "alembic_version")
        for table in metadata.tables.values():
            connection.execute(table.delete())
            connection.execute(
                insert(table).values(rows_by_table[RENAMED_TABLES.get(table.name, table.name)])
            )
        if engine.dialect.name == "postgresql":
            for sequence, value in (
                ("entries_row", LAST_REVISION_ID),
                ("changes_sequence", 99),
                ("sources_id", 2),
            ):
                connection.exec_driver_sql(f"SELECT setval('{sequence}_seq', {value})")
    engine.dispose()


def strip_keys(value):
    """Return the JSON `value` with each object as a list of its values, except those that 0008 adds."""
    if isinstance(value, dict):
        return [strip_keys(item) for key, item in value.items() if key not in ("option_ids", "asked_product")]
    return list(map(strip_keys, value)) if isinstance(value, list) else value


def assert_same_values(actual, expected):
    """Assert that two results of `read_rows` differ only in JSON keys and in what the migrations add."""
    for table_name, expected_rows in expected.items():
        assert expected_rows, f"The dump has no rows in {table_name}"
        actual_rows = [row for row in actual[table_name] if row[0] != "pending_encoder"]
        if table_name in ("answers", "pastes"):
            actual_rows, expected_rows = (
                [(*row[:-1], strip_keys(json.loads(row[-1]))) for row in rows]
                for rows in (actual_rows, expected_rows)
            )
        assert sorted(actual_rows, key=str) == sorted(expected_rows, key=str), table_name


@pytest.fixture
def released_rows(tmp_path):
    """The rows of the released data directory, by table."""
    engines = DatabaseEngines(*map(create_sqlite_engine, load_released_files(tmp_path / "released")))
    rows_by_table = read_rows(engines)
    for engine in engines.engines:
        engine.dispose()
    return rows_by_table


@pytest.fixture
def migrated_knowledge_base(database_url, data_directory, released_rows):
    """The released knowledge base after migration, in two SQLite files or in PostgreSQL."""
    if database_url:
        create_released_database(create_postgres_engine(database_url), released_rows)
    else:
        load_released_files(data_directory)
    with closing(KnowledgeBase(data_directory, database_url=database_url)) as knowledge_base:
        yield knowledge_base


def test_migration_preserves_every_value(migrated_knowledge_base, released_rows, data_directory):
    with open_database_engines(migrated_knowledge_base.store.engine, data_directory) as engines:
        assert_same_values(read_rows(engines), released_rows)


def test_migration_of_a_backup_preserves_every_value_and_adds_options(released_rows, tmp_path):
    create_released_database(create_sqlite_engine(tmp_path / "backup.db"), released_rows)
    with open_backup(tmp_path / "backup.db", tmp_path) as engines:
        rows_by_table = read_rows(engines)
    assert_same_values(rows_by_table, released_rows)
    details = [json.loads(row[-1])["failure_details"][0] for row in rows_by_table["pastes"]]
    assert [len(item["option_ids"]) for item in details if item["question"]] == [2, 2, 2, 2]


def test_every_migrated_json_key_is_a_model_field(migrated_knowledge_base, data_directory):
    # An unknown key would be ignored, and its field would silently have the default value.
    with (
        open_database_engines(migrated_knowledge_base.store.engine, data_directory) as engines,
        engines.activity.connect() as connection,
    ):
        for column, model in (
            (answers.c.stored_answer, StoredAnswer),
            (pastes.c.private_content, PrivateContent),
        ):
            adapter = TypeAdapter(model)
            for stored_json in connection.scalars(select(column)):
                assert adapter.validate_json(stored_json, extra="forbid")


@pytest.mark.parametrize(
    ("paste", "reply", "expected_title"),
    [(PARCEL, "the second one", "A proxy rewrites uploads"), (SPOOL, "2.1", "Small volume")],
    ids=["title", "version"],
)
def test_pending_question_can_be_answered(migrated_knowledge_base, paste, reply, expected_title):
    application = Application(AnswerPipeline(migrated_knowledge_base))
    (conversation_id,) = [
        turn.answer.conversation
        for turn in application.list_recent_turns(LOCAL_PRINCIPAL)
        if turn.text == paste
        and len(application.get_conversation(turn.answer.conversation, LOCAL_PRINCIPAL)) == 1
    ]
    answer = application.answer_message(reply, LOCAL_PRINCIPAL, conversation=conversation_id)
    assert (answer.verdict, answer.matches[0].title) == ("known", expected_title)


def test_revision_id_of_a_deleted_entry_is_not_reused(migrated_knowledge_base, tmp_path):
    write_cases(tmp_path / "more", {"lease": CASES["lease"]})
    migrated_knowledge_base.add_sources([Source("more", str(tmp_path / "more"))])
    with migrated_knowledge_base.store.engine.connect() as connection:
        assert max(connection.scalars(select(entries.c.revision_id))) == LAST_REVISION_ID + 1


def test_records_in_every_batch_are_converted(data_directory):
    _, activity_path = load_released_files(data_directory)
    execute_script(
        activity_path,
        """
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 250)
        INSERT INTO answers SELECT n, n, 0, '', NULL, NULL,
            '{"rulings":[{"verdict":"known","picks":[{"id":"a","confidence":1,"problem":2}]}]}' FROM numbers;
        """,
    )
    with (
        closing(KnowledgeBase(data_directory)) as knowledge_base,
        open_database_engines(knowledge_base.store.engine, data_directory) as engines,
    ):
        stored_answers = [
            TypeAdapter(StoredAnswer).validate_json(row[-1]) for row in read_rows(engines)["answers"]
        ]
    problem_indexes = [answer.failures[0].matches[0].problem_index for answer in stored_answers]
    assert (len(problem_indexes), problem_indexes.count(2)) == (RELEASED_ANSWER_COUNT + 250, 250)


def test_failed_migration_leaves_the_file_unchanged(data_directory):
    _, activity_path = load_released_files(data_directory)
    execute_script(activity_path, "UPDATE pastes SET words = 'invalid' WHERE rowid = 3")
    with closing(KnowledgeBase(data_directory)) as knowledge_base, pytest.raises(json.JSONDecodeError):
        Application(AnswerPipeline(knowledge_base)).list_recent_turns(LOCAL_PRINCIPAL)
    with closing(sqlite3.connect(activity_path)) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0006",)]
        query = "SELECT count(*) FROM answers WHERE outline LIKE '%rulings%'"
        assert connection.execute(query).fetchone() == (RELEASED_ANSWER_COUNT,)


@sqlite_only
def test_paste_deleted_after_migration_leaves_no_text_in_the_files(migrated_knowledge_base, data_directory):
    application = Application(AnswerPipeline(migrated_knowledge_base))
    (turn,) = [turn for turn in application.list_recent_turns(LOCAL_PRINCIPAL) if "narwhal" in turn.text]
    assert b"narwhal" in read_database_bytes(data_directory)
    application.delete_conversation(turn.answer.conversation, LOCAL_PRINCIPAL)
    assert b"narwhal" not in read_database_bytes(data_directory)
