"""Provide an immutable snapshot of the indexes, and views of it that are restricted to an access scope."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from indexer.encoders.protocol import Encoder, Vectors
from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from indexer.search.commit import IndexCommit
from indexer.search.hashing import Terms
from indexer.search.metadata_table import CASE_KIND, THREAD_KIND, IntArray, MetadataTable
from indexer.search.term_index import FILTER_FIELDS, IndexField, TermSearcher
from indexer.search.term_vector import TermVector
from indexer.search.vector_index import Similarities
from kb.errors import CasebookError
from kb.text.environment import EnvironmentVocabulary

# This many term vectors take about 40 MB.
MAX_CACHED_TERM_VECTORS = 4000
MAX_CACHED_SCOPES = 64


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One index commit, with the sources, properties and vocabulary from the time when it was loaded."""

    searcher: TermSearcher
    commit_id: str
    commit: IndexCommit
    source_ids_by_name: Mapping[str, int]
    properties: Mapping[str, str]
    vocabulary: EnvironmentVocabulary
    load_encoder: Callable[[str], Encoder]
    _term_vector_cache: dict[int, TermVector] = field(default_factory=dict)
    _scoped_index_cache: dict[Scope, ScopedIndex] = field(default_factory=dict)

    @cached_property
    def encoder(self) -> Encoder | None:
        """Return the encoder of the indexed vectors, or None if queries must use only the term index."""
        if not self.commit.vectors.index:
            return None
        try:
            return self.load_encoder(self.commit.encoder)
        except CasebookError:
            # An encoder that is being replaced may need a library that this installation lacks. The database
            # switches before the indexes do, so the replacement may be either pending or already active.
            if "pending_encoder" in self.properties or self.properties.get("encoder") != self.commit.encoder:
                return None
            raise

    def restrict_to(self, scope: Scope) -> ScopedIndex:
        """Return a view of this snapshot that contains only the entries in `scope`."""
        if len(self._scoped_index_cache) > MAX_CACHED_SCOPES:
            self._scoped_index_cache.clear()
        scoped_index = self._scoped_index_cache.get(scope)
        if scoped_index is None:
            scope_mask = self.commit.metadata.compute_scope_mask(scope, self.source_ids_by_name)
            is_restricted = scope != UNRESTRICTED_SCOPE and not scope_mask.all()
            scoped_index = ScopedIndex(self, scope_mask, is_restricted)
            self._scoped_index_cache[scope] = scoped_index
        return scoped_index

    def release_scoped_indexes(self) -> None:
        """Clear the cache of scoped indexes.

        They form reference cycles with this snapshot, which would retain it and its files until a full
        garbage collection.
        """
        self._scoped_index_cache.clear()

    def get_term_vectors(self, revision_ids: list[int]) -> list[TermVector]:
        """Return the term vector of each of `revision_ids`, from the cache or from the term index."""
        cache = self._term_vector_cache
        if len(cache) > MAX_CACHED_TERM_VECTORS:
            cache.clear()
        # Collected in a local dict, because another thread may clear the cache at any time.
        term_vectors = {
            revision_id: term_vector
            for revision_id in revision_ids
            if (term_vector := cache.get(revision_id))
        }
        missing_ids = [revision_id for revision_id in revision_ids if revision_id not in term_vectors]
        loaded_vectors = self.searcher.load_term_vectors(missing_ids)
        cache.update(loaded_vectors)
        term_vectors.update(loaded_vectors)
        return [term_vectors[revision_id] for revision_id in revision_ids]


@dataclass(frozen=True, eq=False)
class ScopedIndex:
    """A view of `snapshot` for one scope. No method returns the doc index of an entry outside the scope."""

    snapshot: Snapshot
    # True at the doc index of each entry in the scope.
    scope_mask: NDArray[np.bool_]
    # False if the scope contains every entry, so that searches need no filter.
    is_restricted: bool

    @property
    def metadata(self) -> MetadataTable:
        """Return the metadata of all entries, including those outside the scope."""
        return self.snapshot.commit.metadata

    def get_document_frequencies(self, terms: Terms) -> NDArray[np.int32]:
        """Return the document frequency of each of `terms` in the entire snapshot."""
        return self.snapshot.commit.frequencies.get_counts(terms)

    def search_terms(self, index_field: IndexField, terms: Terms, limit: int) -> IntArray:
        """Return the doc indexes of the top `limit` entries by BM25 for `terms` in `index_field`."""
        scores_by_revision = self.snapshot.searcher.search_terms(
            index_field, terms, limit, self._term_filters
        )
        return self._filter_by_scope(self.metadata.get_doc_indexes(list(scores_by_revision)))

    def search_vector(self, vector: Vectors, limit: int) -> IntArray:
        """Return the entry's doc index for each of the `limit` passages that are nearest to `vector`."""
        revision_ids = self.snapshot.commit.vectors.search_vector(vector, limit, self._passage_mask)
        return self.metadata.get_doc_indexes(revision_ids)

    def compute_similarities(self, vector: Vectors, doc_indexes: IntArray) -> Similarities:
        """Return the similarities of the query `vector` with the entries at `doc_indexes`."""
        revision_ids = self.metadata.revision_ids[doc_indexes]
        return self.snapshot.commit.vectors.compute_similarities(vector, revision_ids)

    def get_term_vectors(self, doc_indexes: IntArray) -> list[TermVector]:
        """Return the term vectors of the entries at `doc_indexes`."""
        return self.snapshot.get_term_vectors(self.metadata.revision_ids[doc_indexes].tolist())

    def find_by_url_hash(self, url_hash: int) -> IntArray:
        """Return the doc indexes of the entries whose URL has `url_hash`, with cases first."""
        return self._filter_by_scope(self.metadata.find_by_url_hash(url_hash))

    def find_release_notes(self, url_hash: int) -> IntArray:
        """Return the doc indexes of the release notes that link to the change whose URL has `url_hash`."""
        return self._filter_by_scope(self.metadata.find_release_notes(url_hash))

    def find_link_targets(self, doc_indexes: IntArray) -> IntArray:
        """Return the sorted doc indexes of the threads that the entries at `doc_indexes` link to."""
        origins, targets = self.edges
        return np.unique(targets[np.isin(origins, doc_indexes, kind="table")])

    def find_edges_among(self, doc_indexes: IntArray) -> tuple[IntArray, IntArray]:
        """Return the origins and targets of the links among the sorted `doc_indexes`, as indexes into it."""
        origins, targets = self.edges
        is_member = np.zeros(len(self.metadata), bool)
        is_member[doc_indexes] = True
        edge_indexes = np.flatnonzero(is_member[origins] & is_member[targets])
        return (
            doc_indexes.searchsorted(origins[edge_indexes]),
            doc_indexes.searchsorted(targets[edge_indexes]),
        )

    @cached_property
    def entry_count(self) -> int:
        """Return the number of entries in the scope."""
        return int(self.scope_mask.sum())

    @cached_property
    def thread_count(self) -> int:
        """Return the number of threads in the scope."""
        return int((self.metadata.records["kind"][self.scope_mask] == THREAD_KIND).sum())

    @cached_property
    def cases(self) -> ScopedIndex:
        """Return a view that contains only the cases in the scope."""
        is_case = self.metadata.records["kind"] == CASE_KIND
        return ScopedIndex(self.snapshot, self.scope_mask & is_case, is_restricted=True)

    @cached_property
    def edges(self) -> tuple[IntArray, IntArray]:
        """Return the doc indexes of the origins and of the targets of the links within the scope."""
        origins, targets = self.metadata.edges
        is_in_scope = self.scope_mask[origins] & self.scope_mask[targets]
        return origins[is_in_scope], targets[is_in_scope]

    @cached_property
    def citation_counts(self) -> IntArray:
        """Return, for each doc index, the number of entries in the scope that link to that entry."""
        _, targets = self.edges
        return np.bincount(targets, minlength=len(self.metadata))

    def _filter_by_scope(self, doc_indexes: IntArray) -> IntArray:
        return doc_indexes[self.scope_mask[doc_indexes]]

    @cached_property
    def _term_filters(self) -> dict[str, list[int]]:
        """Return the values that each filter field has in the scope, or no filters if it is unrestricted."""
        if not self.is_restricted:
            return {}
        records = self.metadata.records[self.scope_mask]
        return {field_name: np.unique(records[field_name]).tolist() for field_name in FILTER_FIELDS}

    @cached_property
    def _passage_mask(self) -> NDArray[np.bool_] | None:
        """Return a mask of the indexed passages that are in the scope, or None if it is unrestricted."""
        if not self.is_restricted:
            return None
        return self.scope_mask[self.metadata.get_doc_indexes(self.snapshot.commit.vectors.revision_ids)]
