"""Run each query against the knowledge base as it was at the time of the query."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import batched, groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import select

from eval.replay.point_in_time import (
    MIN_TIMESTAMP,
    list_change_timestamps,
    parse_earliest_timestamp,
    parse_latest_timestamp,
    reconstruct_thread,
)
from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome, run_queries
from indexer.ingestion.embedding import EmbeddingQueue
from indexer.ingestion.preparation import prepare_entry
from indexer.knowledge_base import KnowledgeBase
from indexer.models.progress import ProgressCallback, ignore_progress
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.search.hashing import hash_url
from indexer.search.snapshot import ScopedIndex
from indexer.store import schema
from indexer.store.encoders import TUNED_PREFIX
from indexer.store.entries import StoredEntry
from indexer.store.keys import MAX_SQL_BATCH_SIZE
from kb.errors import CasebookError
from kb.text.links import canonicalize_url
from service.answering.pipeline import AnswerPipeline
from service.matching.weights import Weights

APPROXIMATION_NOTE = (
    "Titles and texts are as last edited, issue templates and the vectors' projection are learned from the "
    "whole tracker, labels and link fields appear when a thread closes, undated cases and docs are always "
    "there, and corrections are left out."
)
_VECTOR_COPY_BATCH_SIZE = 1000


class EntryEvent(NamedTuple):
    """The creation or a modification of `stored_entry` at `timestamp`."""

    timestamp: float
    stored_entry: StoredEntry


@dataclass(frozen=True, slots=True)
class ReplayStep:
    """A query with the knowledge base at its time. `query.relevant` has only the URLs that existed then.

    `knowledge_base` changes when the replay advances. `index` is immutable, but keeps a whole index in
    memory, so callers should retain few steps.
    """

    query: LabelledQuery
    knowledge_base: KnowledgeBase
    index: ScopedIndex

    def run_query(self, weights: Weights | None = None) -> Outcome:
        """Return the outcome of the query with `weights`, or with the active weights if it is None."""
        return run_queries(AnswerPipeline(self.knowledge_base, weights), [self.query])[0]


def replay_queries(
    knowledge_base: KnowledgeBase,
    queries: Sequence[LabelledQuery],
    progress: ProgressCallback = ignore_progress,
    encoder: str | None = None,
) -> Generator[ReplayStep]:
    """Yield a step for each of `queries`, oldest first, on a temporary copy of `knowledge_base`.

    At each step the copy has only the content that predates the query. `encoder` names the encoder of the
    copy, and defaults to that of `knowledge_base`.
    """
    sorted_queries = sorted(queries, key=get_query_timestamp)
    with (
        TemporaryDirectory(prefix="casebook-") as temporary_directory,
        closing(KnowledgeBase(Path(temporary_directory))) as replica,
    ):
        replayer = _HistoryReplayer(knowledge_base, replica, encoder)
        for completed_count, query in enumerate(sorted_queries):
            progress("Replaying", completed_count, len(sorted_queries))
            replayer.apply_events_before(get_query_timestamp(query))
            index = replica.get_snapshot().restrict_to(UNRESTRICTED_SCOPE)
            existing_urls = [url for url in query.relevant if len(index.find_by_url_hash(hash_url(url)))]
            yield ReplayStep(query.model_copy(update={"relevant": existing_urls}), replica, index)


def run_point_in_time(
    knowledge_base: KnowledgeBase,
    queries: Sequence[LabelledQuery],
    weights: Weights | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[Outcome]:
    """Replay `queries` against `knowledge_base` with `weights`, and return their outcomes, oldest first."""
    return [step.run_query(weights) for step in replay_queries(knowledge_base, queries, progress)]


def load_all_entries(knowledge_base: KnowledgeBase) -> list[StoredEntry]:
    """Return every entry in `knowledge_base`, with its body."""
    store = knowledge_base.store
    return list(store.entries.iter_with_body(store.change_log.list_changed_revisions(0)))


def get_query_timestamp(query: LabelledQuery) -> float:
    """Return `query.asked_at` as a timestamp. Raise CasebookError if it is missing or invalid."""
    timestamp = parse_earliest_timestamp(query.asked_at)
    if timestamp is None:
        raise CasebookError(
            f'Query {query.id} cannot be replayed: give it an "asked_at" such as "2024-01-19T09:30:00Z".'
        )
    return timestamp


def iter_entry_events(entries: list[StoredEntry]) -> Iterator[EntryEvent]:
    """Yield an event for each creation or modification of `entries`. An undated thread has no events."""
    last_timestamps_by_url: dict[str, float] = {}
    for stored_entry in entries:
        entry = stored_entry.entry
        if entry.kind == "thread":
            for timestamp in list_change_timestamps(entry):
                last_timestamps_by_url[canonicalize_url(entry.url)] = timestamp
                yield EntryEvent(timestamp, stored_entry)
    for stored_entry in entries:
        entry = stored_entry.entry
        if entry.kind != "thread":
            # An undated case that was written from a thread contains that thread's resolution, so it
            # takes the time of the thread's last change.
            default_timestamp = last_timestamps_by_url.get(canonicalize_url(entry.url), MIN_TIMESTAMP)
            yield EntryEvent(parse_latest_timestamp(entry.date, default_timestamp), stored_entry)


class _HistoryReplayer:
    """Writes the entries of `original` to the empty knowledge base `replica` in chronological order."""

    def __init__(self, original: KnowledgeBase, replica: KnowledgeBase, encoder_name: str | None) -> None:
        properties = original.store.change_log.get_properties()
        self._replica = replica
        self._encoder_name = encoder_name or properties.get("encoder", "")
        replica.store.change_log.set_properties(encoder=self._encoder_name, weights=properties.get("weights"))
        self._copy_encoder(original)
        self._copy_sources(original)
        self._copy_vectors(original)
        self._sources_by_name = {
            record.source.name: record for record in replica.store.sources.list_sources()
        }
        events = iter_entry_events(load_all_entries(original))
        self._pending_events = deque(sorted(events, key=attrgetter("timestamp")))
        self._revision_ids_by_entry_id: dict[str, int] = {}

    def apply_events_before(self, timestamp: float) -> None:
        """Write each entry with a pending event before `timestamp` to the replica, as it was at that time."""
        changed_entries: dict[str, StoredEntry] = {}
        while self._pending_events and self._pending_events[0].timestamp < timestamp:
            stored_entry = self._pending_events.popleft().stored_entry
            changed_entries[stored_entry.id] = stored_entry
        if not changed_entries:
            return
        # The entries are written directly. A sync would learn different boilerplate from each small batch,
        # and would delete the copied vectors of the entries that are still pending.
        sorted_entries = sorted(changed_entries.values(), key=attrgetter("source"))
        with (
            self._replica.begin_write(),
            closing(EmbeddingQueue(self._replica.store, self._encoder_name)) as embedding_queue,
        ):
            for source_name, source_entries in groupby(sorted_entries, attrgetter("source")):
                for batch in batched(source_entries, MAX_SQL_BATCH_SIZE):
                    self._write_batch(source_name, batch, timestamp, embedding_queue)
            embedding_queue.flush_vectors(ignore_progress)

    def _write_batch(
        self,
        source_name: str,
        batch: Sequence[StoredEntry],
        timestamp: float,
        embedding_queue: EmbeddingQueue,
    ) -> None:
        """Write the entries in `batch` as they were at `timestamp`, replacing their earlier revisions."""
        source = self._sources_by_name[source_name]
        prepared_entries = []
        replaced_revision_ids = []
        for stored_entry in batch:
            entry = stored_entry.entry
            if entry.kind == "thread":
                entry = reconstruct_thread(entry, timestamp)
            prepared_entries.append(prepare_entry(entry, "", "", source.boilerplate))
            if stored_entry.id in self._revision_ids_by_entry_id:
                replaced_revision_ids.append(self._revision_ids_by_entry_id[stored_entry.id])
        revision_ids = self._replica.store.entries.write_entries(
            source.id, source_name, prepared_entries, replaced_revision_ids
        )
        for stored_entry, revision_id in zip(batch, revision_ids, strict=True):
            self._revision_ids_by_entry_id[stored_entry.id] = revision_id
        embedding_queue.enqueue_texts(
            {digest: text for prepared in prepared_entries for digest, text in prepared.passages.items()}
        )

    def _copy_encoder(self, original: KnowledgeBase) -> None:
        """Copy the encoder's tuned model and its projection from `original`, if it has them."""
        store = self._replica.store
        if self._encoder_name.startswith(TUNED_PREFIX):
            store.encoders.add_model(original.store.encoders.get_model(self._encoder_name))
        if thread_count := original.store.projections.get_thread_count(self._encoder_name):
            projection = original.store.projections.get_projection(self._encoder_name)
            store.projections.put_projection(self._encoder_name, projection, thread_count)

    def _copy_sources(self, original: KnowledgeBase) -> None:
        """Register the sources of `original` in the replica, with their learned boilerplate."""
        sources = self._replica.store.sources
        for record in original.store.sources.list_sources():
            sources.register_source(record.source)
            sources.set_boilerplate(sources.get_source(record.source.name).id, record.boilerplate)

    def _copy_vectors(self, original: KnowledgeBase) -> None:
        """Copy the encoder's vectors from `original`, so that unchanged passages are not embedded again."""
        statement = select(schema.vectors).where(schema.vectors.c.encoder == self._encoder_name)
        with (
            original.store.engine.connect() as read_connection,
            self._replica.store.engine.begin() as write_connection,
        ):
            for rows in read_connection.execute(statement).mappings().partitions(_VECTOR_COPY_BATCH_SIZE):
                write_connection.execute(schema.vectors.insert(), [dict(row) for row in rows])
