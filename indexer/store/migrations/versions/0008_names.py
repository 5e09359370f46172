"""Rename tables, columns and stored JSON keys, and store the options of clarifying questions as data.

The JSON formats and the question texts here are those of schema version 0007, and must not follow the code.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

from alembic import context, op
from sqlalchemy import Connection, bindparam, column, delete, insert, select, table, update

revision = "0008"
down_revision = "0007"

# The number of records in memory at once. A record contains a whole paste.
BATCH_SIZE = 100

TABLE_NAMES = {"parts": "source_files", "slack_claims": "idempotency_keys"}
COLUMN_NAMES = {
    "sources": {"reading": "parser_version", "synced": "synced_at"},
    "source_files": {"source": "source_id"},
    "entries": {
        "row": "revision_id",
        "former": "previous_revision_id",
        "part": "file_name",
        "source": "source_id",
    },
    "facts": {"row": "revision_id"},
    "passages": {"row": "revision_id"},
    "changes": {"row": "revision_id"},
    "answers": {"question": "question_id", "entry": "entry_id", "outline": "stored_answer"},
    "pastes": {
        "answer": "answer_id",
        "conversation": "conversation_id",
        "asker": "principal_name",
        "error": "error_hash",
        "words": "private_content",
    },
    "votes": {"question": "question_id", "entry": "entry_id", "voter": "voter_hash"},
    "slack_threads": {"thread": "thread_key", "asker": "user_id", "conversation": "conversation_id"},
    "labels": {"thread": "thread_url", "candidate": "candidate_url", "same": "is_same_problem"},
}
# The old name, the table and the column of each index whose name derives from a renamed table or column.
INDEXES = (
    ("ix_entries_former", "entries", "previous_revision_id"),
    ("ix_pastes_conversation", "pastes", "conversation_id"),
    ("ix_slack_claims_expires_at", "idempotency_keys", "expires_at"),
)
# The names that PostgreSQL generated. Renaming a sequence preserves its value.
POSTGRES_STATEMENTS = (
    "ALTER SEQUENCE IF EXISTS entries_row_seq RENAME TO entries_revision_id_seq",
    "ALTER INDEX IF EXISTS entries_source_key_key RENAME TO entries_source_id_key_key",
    "ALTER INDEX IF EXISTS parts_pkey RENAME TO source_files_pkey",
    "ALTER INDEX IF EXISTS slack_claims_pkey RENAME TO idempotency_keys_pkey",
)

ANSWER_KEYS = {"rulings": "failures", "notices": "notice_ids"}
FAILURE_KEYS = {"picks": "matches"}
MATCH_KEYS = {"problem": "problem_index", "cited": "first_step_url", "duplicates": "duplicate_urls"}
CONTENT_KEYS = {"topic": "state", "readings": "failure_details", "said": "message"}
DETAILS_KEYS = {"why": "matched_lines"}
STATE_KEYS = {
    "tried": "tried_remedy_keys",
    "dismissed": "dismissed_ids",
    "passed_over": "unselected_ids",
    "told": "has_stated_environment",
}

VERSION_QUESTION_PATTERN = re.compile(r"Which version of (.*?) are you on\? ")
TITLE_QUESTION_PREFIX = "This message has more than one cause."

JsonObject = dict[str, Any]

answers = table("answers", column("id"), column("stored_answer"))
pastes = table("pastes", column("expires_at"), *map(column, COLUMN_NAMES["pastes"].values()))
# The knowledge file is migrated before the activity file, so these names must exist in later versions too.
entries = table("entries", column("id"), column("head"))


def upgrade() -> None:
    """Rename in place, which preserves the AUTOINCREMENT counters, and then convert the stored JSON."""
    connection = op.get_bind()
    for old_name, new_name in TABLE_NAMES.items():
        op.rename_table(old_name, new_name)
    for table_name, column_names in COLUMN_NAMES.items():
        for old_name, new_name in column_names.items():
            op.alter_column(table_name, old_name, new_column_name=new_name)
    for old_name, table_name, column_name in INDEXES:
        op.drop_index(old_name)
        op.create_index(f"ix_{table_name}_{column_name}", table_name, [column_name])
    if connection.dialect.name == "postgresql":
        for statement in POSTGRES_STATEMENTS:
            op.execute(statement)

    knowledge_engine = context.config.attributes["knowledge_engine"]
    with knowledge_engine.connect() if knowledge_engine else nullcontext(connection) as knowledge_connection:
        for batch in _iter_answer_batches(connection):
            answers_by_id = {answer_id: _convert_answer(answer) for answer_id, answer in batch.items()}
            _rewrite_answers(connection, answers_by_id)
            _rewrite_pastes(connection, knowledge_connection, answers_by_id)


def _iter_answer_batches(connection: Connection) -> Iterator[dict[str, JsonObject]]:
    """Yield the parsed JSON of every answer by id, in batches of BATCH_SIZE."""
    query = select(answers).order_by(answers.c.id).limit(BATCH_SIZE)
    last_id = ""
    while rows := connection.execute(query.where(answers.c.id > last_id)).all():
        yield {row.id: json.loads(row.stored_answer) for row in rows}
        last_id = rows[-1].id


def _rewrite_answers(connection: Connection, answers_by_id: Mapping[str, JsonObject]) -> None:
    rows = [
        {"key": answer_id, "stored_answer": _serialize_json(answer)}
        for answer_id, answer in answers_by_id.items()
    ]
    connection.execute(update(answers).where(answers.c.id == bindparam("key")), rows)


def _rewrite_pastes(
    connection: Connection, knowledge_connection: Connection, answers_by_id: Mapping[str, JsonObject]
) -> None:
    """Convert the pastes of the converted `answers_by_id`. Entries are read from `knowledge_connection`."""
    is_in_batch = pastes.c.answer_id.in_(list(answers_by_id))
    rows = [dict(row) for row in connection.execute(select(pastes).where(is_in_batch)).mappings()]
    if not rows:
        return
    for row in rows:
        if not row["private_content"]:
            continue
        content = _convert_private_content(json.loads(row["private_content"]))
        failures = answers_by_id[row["answer_id"]]["failures"]
        for details, failure in zip(content["failure_details"], failures, strict=True):
            if details["question"] and "option_ids" not in details:
                details |= _parse_question(details["question"], failure, knowledge_connection)
        row["private_content"] = _serialize_json(content)
    # An UPDATE that lengthens rows makes SQLite rebalance pages, which leaves fragments of rows that
    # secure_delete misses. Inserted rows are appended to new pages, and the old pages are zeroed when empty.
    connection.execute(delete(pastes).where(is_in_batch))
    connection.execute(insert(pastes), rows)


def _convert_answer(old_answer: JsonObject) -> JsonObject:
    answer = _rename_keys(old_answer, ANSWER_KEYS)
    answer["failures"] = [_rename_keys(failure, FAILURE_KEYS) for failure in answer["failures"]]
    for failure in answer["failures"]:
        failure["matches"] = [_rename_keys(match, MATCH_KEYS) for match in failure["matches"]]
    return answer


def _convert_private_content(old_content: JsonObject) -> JsonObject:
    content = _rename_keys(old_content, CONTENT_KEYS)
    content["state"] = _rename_keys(content["state"], STATE_KEYS)
    content["failure_details"] = [
        _rename_keys(details, DETAILS_KEYS) for details in content["failure_details"]
    ]
    return content


def _parse_question(question: str, failure: JsonObject, knowledge_connection: Connection) -> JsonObject:
    """Return the `option_ids` and `asked_product` of `question`, which was asked about `failure`.

    The options are the matches that `question` mentions, in order of mention. A deleted entry is omitted.
    """
    ids_by_offset: dict[int, str] = {}
    for match in failure["matches"]:
        head_json = knowledge_connection.scalar(select(entries.c.head).where(entries.c.id == match["id"]))
        if head_json and (offset := _find_mention_offset(question, json.loads(head_json))) is not None:
            ids_by_offset.setdefault(offset, match["id"])
    version_question = VERSION_QUESTION_PATTERN.match(question)
    return {
        "option_ids": [ids_by_offset[offset] for offset in sorted(ids_by_offset)],
        "asked_product": version_question[1] if version_question else None,
    }


def _find_mention_offset(question: str, head: JsonObject) -> int | None:
    """Return the offset at which `question` has the title or an environment value of `head`, or None."""
    if question.startswith(TITLE_QUESTION_PREFIX):
        labels = [f"“{head['title']}”"]
    else:
        labels = [f" {value}" for value in head.get("seen_on", {}).values()]
    for label in labels:
        if mention := re.search(rf"{re.escape(label)}(?![\w-]|\.\w)", question):
            return mention.start()
    return None


def _rename_keys(json_object: JsonObject, new_keys: Mapping[str, str]) -> JsonObject:
    return {new_keys.get(key, key): value for key, value in json_object.items()}


def _serialize_json(json_object: JsonObject) -> str:
    return json.dumps(json_object, ensure_ascii=False, separators=(",", ":"))
