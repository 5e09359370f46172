"""Declare all tables. Every change to them requires a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

# Named values: the knowledge base's `identity`, its active `encoder`, any `pending_encoder` that is scheduled
# to replace the active one, and its tuned `weights`.
properties = Table(
    "properties",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", Text, nullable=False),
)

# The registered sources and their sync state.
sources = Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("settings", JSON, nullable=False),
    Column("cursor", Text),
    Column("boilerplate", JSON, nullable=False),
    Column("synced_at", String),
    Column("errors", JSON, nullable=False),
    # The PARSER_VERSION that produced the cursor, the boilerplate and the file fingerprints.
    Column("parser_version", Integer, nullable=False, server_default="0"),
    sqlite_autoincrement=True,
)

# The fingerprint of each file of a source, which lets a sync skip unchanged files.
source_files = Table(
    "source_files",
    metadata,
    Column("source_id", Integer, primary_key=True),
    Column("name", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
)

# An edit assigns the entry a new `revision_id` and none is ever reused, so an index cannot resolve a revision
# id to different content.
entries = Table(
    "entries",
    metadata,
    Column("revision_id", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("source_id", Integer, nullable=False),
    Column("key", String, nullable=False),
    Column("file_name", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("url", String, nullable=False, index=True),
    Column("kind", String, nullable=False),
    Column("status", String, nullable=False),
    # The entry's JSON is split in two, because an answer needs only `head` and most bytes are in `body`.
    Column("head", Text, nullable=False),
    Column("body", Text, nullable=False),
    # The revision id before the last edit, which an index uses until it has replayed that edit.
    Column("previous_revision_id", Integer, index=True),
    UniqueConstraint("source_id", "key"),
    sqlite_autoincrement=True,
)

# The products and hardware that entries mention: the vocabulary for parsing a paste's environment.
facts = Table(
    "facts",
    metadata,
    Column("revision_id", Integer, primary_key=True),
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
    Column("curated", Boolean, nullable=False),
)

# The digests of the texts that are embedded for each entry.
passages = Table(
    "passages",
    metadata,
    Column("revision_id", Integer, primary_key=True),
    Column("digest", String, primary_key=True, index=True),
)

# The vector of each passage text, by encoder name and text digest.
vectors = Table(
    "vectors",
    metadata,
    Column("encoder", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

# Static models that `casebook tune --encoder` has adapted to this knowledge base.
encoders = Table(
    "encoders",
    metadata,
    Column("name", String, primary_key=True),
    Column("tokenizer", Text, nullable=False),
    Column("weights", LargeBinary, nullable=False),
)

# For each encoder, a square matrix that was fitted when there were `thread_count` threads.
projections = Table(
    "projections",
    metadata,
    Column("encoder", String, primary_key=True),
    Column("thread_count", Integer, nullable=False),
    Column("matrix", LargeBinary, nullable=False),
)

# The change log that derived indexes replay. `revision_id` was added or deleted, or is null if
# vectors, projections or properties changed.
changes = Table(
    "changes",
    metadata,
    Column("sequence", Integer, primary_key=True),
    Column("revision_id", Integer),
    sqlite_autoincrement=True,
)

# The names of the tables that a sync writes. All others are activity tables, whose rows SQLite stores in a
# second file.
KNOWLEDGE_TABLES = frozenset(
    table.name
    for table in (
        properties,
        sources,
        source_files,
        entries,
        facts,
        passages,
        vectors,
        encoders,
        projections,
        changes,
    )
)

# No column contains paste text or identifies a person, so rows are retained for shared links and totals.
answers = Table(
    "answers",
    metadata,
    Column("id", String, primary_key=True),
    # The id of the answer to the paste: `id` itself, or for a follow-up the id of the original answer.
    Column("question_id", String, nullable=False),
    Column("asked_at", Double, nullable=False, index=True),
    Column("day", String, nullable=False),
    # Null for a follow-up, which does not count as a new question.
    Column("outcome", String),
    # The id of the first match, if the verdict was `known`.
    Column("entry_id", String),
    # A `StoredAnswer` as JSON.
    Column("stored_answer", Text, nullable=False),
)

# The private part of an answer, which is deleted when it expires.
pastes = Table(
    "pastes",
    metadata,
    Column("answer_id", String, primary_key=True),
    Column("conversation_id", String, nullable=False, index=True),
    Column("principal_name", String, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
    # A hash that is equal for pastes of the same error. Null for a follow-up.
    Column("error_hash", BigInteger),
    # A `PrivateContent` as JSON. Null when paste retention is disabled.
    Column("private_content", Text),
)

votes = Table(
    "votes",
    metadata,
    Column("question_id", String, primary_key=True),
    Column("entry_id", String, primary_key=True),
    Column("voter_hash", String, primary_key=True),
    Column("helped", Boolean, nullable=False),
)

# The columns are the fields of `Correction`, in order. Rows are never deleted, and only an undo updates one.
corrections = Table(
    "corrections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", String, nullable=False),
    Column("entry", String),
    Column("title", Text, nullable=False),
    Column("url", String, nullable=False),
    Column("text", Text, nullable=False),
    Column("error", Text, nullable=False),
    Column("until", String),
    Column("internal", Boolean, nullable=False),
    Column("made_by", String, nullable=False),
    Column("made_at", String, nullable=False),
    Column("undone_by", String),
    Column("undone_at", String),
    sqlite_autoincrement=True,
)

# A revoked token keeps its row, so that revoking the last token does not restore loopback trust.
tokens = Table(
    "tokens",
    metadata,
    Column("digest", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("is_admin", Boolean, nullable=False),
    # An empty list grants every source, including those added later.
    Column("sources", JSON, nullable=False),
    Column("created", String, nullable=False),
    Column("revoked", String),
)

# The digests of the Slack and GitHub requests that a replica has started to handle.
idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("key", String, primary_key=True),
    Column("expires_at", Double, nullable=False, index=True),
)

# The conversation of each user in each Slack thread.
slack_threads = Table(
    "slack_threads",
    metadata,
    Column("thread_key", String, primary_key=True),
    Column("user_id", String, primary_key=True),
    Column("conversation_id", String, nullable=False),
    Column("is_listening", Boolean, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
)

# The labels from `casebook label`. Rows are keyed by URL, which stays valid when a source is removed and
# added again.
labels = Table(
    "labels",
    metadata,
    Column("thread_url", String, primary_key=True),
    Column("candidate_url", String, primary_key=True),
    Column("is_same_problem", Boolean, nullable=False),
)
