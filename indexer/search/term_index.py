"""Search and write the tantivy index, which has three BM25 fields and a stored term vector per entry."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import tantivy
from tantivy import DocAddress, Document, Occur, Query

from indexer.search.hashing import Terms, encode_terms_as_hex
from indexer.search.term_vector import AnalyzedEntry, TermVector

# The fields index, in this order: the title and error lines, the title and body, and the full text.
IndexField = Literal["gist", "report", "whole"]
INDEX_FIELDS: tuple[IndexField, ...] = ("gist", "report", "whole")
FILTER_FIELDS = ("source", "kind", "status")
_REVISION_ID_FIELD = "row"
_PAYLOAD_FIELD = "stored"

# No entry has this revision id. Its document stores the commit id, which names the file of arrays that
# belongs to the commit. One tantivy commit therefore publishes all derived indexes atomically.
_COMMIT_DOCUMENT_ID = 0
_WRITER_HEAP_BYTES = 64_000_000
_WRITER_THREAD_COUNT = 1


def _build_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for field_name in INDEX_FIELDS:
        builder.add_text_field(field_name, tokenizer_name="whitespace", index_option="freq")
    for filter_name in FILTER_FIELDS:
        builder.add_integer_field(filter_name, indexed=True)
    builder.add_integer_field(_REVISION_ID_FIELD, indexed=True, fast=True)
    builder.add_bytes_field(_PAYLOAD_FIELD, stored=True)
    return builder.build()


_SCHEMA = _build_schema()


class TermSearcher:
    """Reads the index in `directory` as of the commit that was the latest when it was opened."""

    def __init__(self, directory: Path) -> None:
        index = tantivy.Index.open(str(directory))
        index.config_reader("manual")
        self._searcher = index.searcher()

    def get_commit_id(self) -> str:
        """Return the id of the commit that this searcher reads, or an empty string if there is none."""
        documents = self._find_documents([_COMMIT_DOCUMENT_ID])
        return b"".join(self._read_payload(doc_address) for _, doc_address in documents).decode()

    def search_terms(
        self, index_field: IndexField, terms: Terms, limit: int, filters: Mapping[str, Sequence[int]]
    ) -> dict[int, float]:
        """Return the BM25 scores, by revision id, of the top `limit` entries for `terms` in `index_field`.

        `filters` maps the name of a filter field to the values that an entry may have.
        """
        if not len(terms):
            return {}
        query = _build_search_query(index_field, terms, filters)
        hits = self._searcher.search(query, limit, count=False).hits
        revision_ids = self._get_revision_ids([doc_address for _, doc_address in hits])
        scores = [score for score, _ in hits]
        return dict(zip(revision_ids, scores, strict=True))

    def load_term_vectors(self, revision_ids: Sequence[int]) -> dict[int, TermVector]:
        """Return the term vectors of those of `revision_ids` that are indexed, by revision id."""
        return {
            revision_id: TermVector.from_bytes(self._read_payload(doc_address))
            for revision_id, doc_address in self._find_documents(revision_ids)
        }

    def _find_documents(self, revision_ids: Sequence[int]) -> Iterable[tuple[int, DocAddress]]:
        """Return the revision id and the tantivy DocAddress of each of `revision_ids` that is indexed."""
        if not revision_ids:
            return ()
        hits = self._searcher.search(_build_id_query(revision_ids), len(revision_ids), count=False).hits
        doc_addresses = [doc_address for _, doc_address in hits]
        return zip(self._get_revision_ids(doc_addresses), doc_addresses, strict=True)

    def _get_revision_ids(self, doc_addresses: list[DocAddress]) -> list[int]:
        values = self._searcher.fast_field_values(_REVISION_ID_FIELD, doc_addresses)
        return [int(value or 0) for value in values]

    def _read_payload(self, doc_address: DocAddress) -> bytes:
        payload: bytes = self._searcher.doc(doc_address)[_PAYLOAD_FIELD][0]
        return payload


class TermWriter:
    """Writes to the index in `directory`. No change is visible to a searcher before `commit_changes`."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._writer = tantivy.Index(_SCHEMA, str(directory)).writer(_WRITER_HEAP_BYTES, _WRITER_THREAD_COUNT)

    def add_entry(self, revision_id: int, analyzed: AnalyzedEntry, filter_values: Mapping[str, int]) -> None:
        """Index the terms in `analyzed` under `revision_id`, with `filter_values` in the filter fields."""
        document = _build_document(revision_id, analyzed.term_vector.to_bytes())
        terms_per_field = (analyzed.title_error_terms, analyzed.title_body_terms, analyzed.full_text_terms)
        for field_name, terms in zip(INDEX_FIELDS, terms_per_field, strict=True):
            document.add_text(field_name, encode_terms_as_hex(terms))
        for filter_name, value in filter_values.items():
            document.add_integer(filter_name, value)
        self._writer.add_document(document)

    def delete_entries(self, revision_ids: Sequence[int]) -> None:
        """Delete the documents of `revision_ids`."""
        self._writer.delete_documents_by_query(_build_id_query(revision_ids))

    def commit_changes(self, commit_id: str) -> None:
        """Commit all pending changes atomically, together with `commit_id`."""
        self.delete_entries([_COMMIT_DOCUMENT_ID])
        self._writer.add_document(_build_document(_COMMIT_DOCUMENT_ID, commit_id.encode()))
        self._writer.commit()

    def close(self) -> None:
        """Wait for running segment merges to finish, and release the writer."""
        self._writer.wait_merging_threads()


def _build_search_query(index_field: IndexField, terms: Terms, filters: Mapping[str, Sequence[int]]) -> Query:
    """Return a query for any of `terms` in `index_field`, restricted by `filters`, which add no score."""
    query = Query.boolean_query(
        [
            (Occur.Should, Query.term_query(_SCHEMA, index_field, hex_term, "freq"))
            for hex_term in encode_terms_as_hex(terms).split()
        ]
    )
    if not filters:
        return query
    filter_queries = [
        Query.const_score_query(Query.term_set_query(_SCHEMA, filter_name, values), 0)
        for filter_name, values in filters.items()
    ]
    return query.and_must_match(*filter_queries)


def _build_id_query(revision_ids: Sequence[int]) -> Query:
    return Query.term_set_query(_SCHEMA, _REVISION_ID_FIELD, revision_ids)


def _build_document(revision_id: int, payload: bytes) -> Document:
    document = Document()
    document.add_integer(_REVISION_ID_FIELD, revision_id)
    document.add_bytes(_PAYLOAD_FIELD, payload)
    return document
