"""Apply the change log to the derived indexes. Syncs, crash recovery and replicas all use this path."""

import logging
import shutil
import traceback
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indexer.models.progress import ProgressCallback
from indexer.search.commit import (
    TERMS_DIRECTORY_NAME,
    IndexCommit,
    delete_uncommitted_files,
    open_last_commit,
)
from indexer.search.frequencies import DocumentFrequencies
from indexer.search.hashing import Terms, hash_url
from indexer.search.metadata_table import (
    ENTRY_KINDS,
    ENTRY_STATUSES,
    EntryMetadata,
    IntArray,
    build_entry_metadata,
)
from indexer.search.term_index import TermWriter
from indexer.search.term_vector import AnalyzedEntry, analyze_entry
from indexer.search.vector_index import VectorIndex
from indexer.store import Store
from indexer.store.entries import StoredEntry
from indexer.store.sources import SourceRecord
from indexer.workers import WorkerPool

# Document frequencies are merged after this many entries, which bounds the memory of a full rebuild.
MAX_ENTRIES_PER_MERGE = 5000

logger = logging.getLogger(__name__)


class _IndexedEntries(NamedTuple):
    """The result of adding entries to the term index."""

    records: list[EntryMetadata]
    # The revision id of each linking entry, and the hash of the URL that it links to.
    links: list[tuple[int, int]]
    # The frequencies of the entire index, including these entries.
    frequencies: DocumentFrequencies


class _IndexDocument(NamedTuple):
    """Everything that the indexes hold about one entry, apart from its vectors."""

    revision_id: int
    analyzed: AnalyzedEntry
    filter_values: dict[str, int]
    metadata: EntryMetadata
    link_hashes: list[int]


def replay_change_log(
    store: Store, index_directory: Path, progress: ProgressCallback, workers: WorkerPool
) -> None:
    """Update the indexes in `index_directory` to the latest change in `store`, or rebuild them if unusable.

    The caller must hold the index lock.
    """
    latest_sequence = store.change_log.get_latest_sequence()
    opened = open_last_commit(index_directory)
    # An index is ahead of the log if the database file was replaced with an older copy.
    if opened is None or opened.commit.sequence > latest_sequence:
        shutil.rmtree(index_directory, ignore_errors=True)
        opened = None
    elif opened.commit.sequence == latest_sequence:
        return
    else:
        delete_uncommitted_files(index_directory, opened.commit_id)
    previous = opened.commit if opened else IndexCommit()

    added_ids, deleted_ids = _find_changed_revisions(store, previous)
    frequencies = previous.frequencies
    if opened:
        term_vectors = opened.searcher.load_term_vectors(deleted_ids.tolist()).values()
        frequencies = frequencies.apply_changes([term_vector.terms for term_vector in term_vectors], -1)

    with closing(TermWriter(index_directory / TERMS_DIRECTORY_NAME)) as writer:
        writer.delete_entries(deleted_ids.tolist())
        indexed = _index_entries(store, added_ids.tolist(), writer, frequencies, progress, workers)
        metadata = previous.metadata.apply_changes(deleted_ids, indexed.records, indexed.links)
        encoder_name = store.change_log.get_properties().get("encoder", "")
        vectors = _update_vector_index(store, previous, encoder_name, metadata.revision_ids, deleted_ids)
        commit = IndexCommit(latest_sequence, encoder_name, metadata, indexed.frequencies, vectors)
        commit.write_commit(index_directory, writer)


def _find_changed_revisions(store: Store, previous: IndexCommit) -> tuple[IntArray, IntArray]:
    """Return the revision ids to add to, and those to delete from, the `previous` commit."""
    changed_ids = np.array(store.change_log.list_changed_revisions(previous.sequence), np.int64)
    if not previous.sequence:
        # For sequence 0 the log lists only existing revisions, so the indexed ones must be checked too.
        changed_ids = np.union1d(changed_ids, previous.metadata.revision_ids)
    is_indexed = np.isin(changed_ids, previous.metadata.revision_ids)
    indexed_ids = changed_ids[is_indexed]
    # An indexed revision is normally logged again because it was deleted. It still exists if it was added
    # during the previous replay, after that replay had read its sequence number.
    existing_ids = store.entries.filter_existing_ids(indexed_ids.tolist())
    return changed_ids[~is_indexed], np.setdiff1d(indexed_ids, existing_ids)


def _index_entries(
    store: Store,
    revision_ids: list[int],
    writer: TermWriter,
    frequencies: DocumentFrequencies,
    progress: ProgressCallback,
    workers: WorkerPool,
) -> _IndexedEntries:
    """Add those of `revision_ids` that are still stored to `writer`, and their terms to `frequencies`."""
    sources_by_name = {record.source.name: record for record in store.sources.list_sources()}
    records: list[EntryMetadata] = []
    links: list[tuple[int, int]] = []
    unmerged_terms: list[Terms] = []
    items = (
        (stored, sources_by_name[stored.source])
        for stored in store.entries.iter_with_body(revision_ids)
        if stored.source in sources_by_name
    )
    for document in workers.map_items(_build_index_document, items):
        if isinstance(document, str):
            # The entry is already stored, so raising would abort every later replay on every replica.
            logger.error("%s", document)
            continue
        writer.add_entry(document.revision_id, document.analyzed, document.filter_values)
        records.append(document.metadata)
        links.extend((document.revision_id, link_hash) for link_hash in document.link_hashes)
        unmerged_terms.append(document.analyzed.term_vector.terms)
        if len(unmerged_terms) == MAX_ENTRIES_PER_MERGE:
            frequencies = frequencies.apply_changes(unmerged_terms, 1)
            unmerged_terms = []
        progress("Indexing", len(records), len(revision_ids))
    return _IndexedEntries(records, links, frequencies.apply_changes(unmerged_terms, 1))


def _build_index_document(item: tuple[StoredEntry, SourceRecord]) -> _IndexDocument | str:
    """Return the document for the entry and source in `item`, or an error message with its traceback."""
    stored, source = item
    entry = stored.entry
    try:
        analyzed = analyze_entry(entry, source.boilerplate)
    except Exception:
        return f"Entry {stored.id} cannot be indexed, and is left out\n{traceback.format_exc()}"
    filter_values = {
        "source": source.id,
        "kind": ENTRY_KINDS.index(entry.kind),
        "status": ENTRY_STATUSES.index(entry.status),
    }
    metadata = build_entry_metadata(stored.revision_id, source.id, entry, analyzed)
    return _IndexDocument(
        stored.revision_id, analyzed, filter_values, metadata, list(map(hash_url, entry.links))
    )


def _update_vector_index(
    store: Store, previous: IndexCommit, encoder_name: str, revision_ids: IntArray, deleted_ids: IntArray
) -> VectorIndex:
    """Return the vector index of `previous` without `deleted_ids`, and with the vectors of `revision_ids`.

    The index is rebuilt if `encoder_name` or its projection differs from that of `previous`.
    """
    projection = store.projections.get_projection(encoder_name)
    vectors = previous.vectors
    if encoder_name != previous.encoder or not np.array_equal(projection, vectors.projection):
        vectors = VectorIndex(projection=projection)
    missing_ids = np.setdiff1d(revision_ids, vectors.revision_ids).tolist()
    return vectors.apply_changes(deleted_ids, store.vectors.iter_vectors(encoder_name, missing_ids))
