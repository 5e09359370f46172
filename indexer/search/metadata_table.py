"""Store, as arrays, the metadata of every entry that scope filters, link analysis and ranking need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from indexer.models.scope import Scope
from indexer.search.hashing import BIGRAM, TERM_KIND_MASK, UNIGRAM, hash_url
from indexer.search.term_vector import MAX_TERM_COUNT, TITLE_BODY_COUNT_SHIFT, AnalyzedEntry
from kb.entries import Entry, Kind, Status

IntArray = NDArray[np.int64]

# A kind or a status is encoded as its index in these tuples.
ENTRY_KINDS: tuple[Kind, ...] = get_args(Kind)
ENTRY_STATUSES: tuple[Status, ...] = get_args(Status)
CASE_KIND = ENTRY_KINDS.index("case")
THREAD_KIND = ENTRY_KINDS.index("thread")

# The field names are saved in the derived index, so renaming one requires a new INDEX_VERSION.
METADATA_DTYPE = np.dtype(
    [
        # The revision id.
        ("row", "i8"),
        # The hash of the entry's URL.
        ("address", "i8"),
        # The URL hash of the thread that this entry duplicates, or of the case that supersedes it.
        ("original", "i8"),
        ("source", "i4"),
        ("kind", "i1"),
        ("status", "i1"),
        # Whether the entry is a release note.
        ("release", "?"),
        # The number of distinct authors.
        ("people", "i4"),
        # The numbers of terms in the title and body, and in the full text.
        ("report_size", "i4"),
        ("entry_size", "i4"),
        # The L2 norms of the sublinear unigram and bigram frequencies in the title and body, for cosines.
        ("word_norm", "f4"),
        ("pair_norm", "f4"),
    ]
)
# The revision id of the linking entry, and the hash of the URL that it links to.
LINK_DTYPE = np.dtype([("row", "i8"), ("target", "i8")])
# The values of one METADATA_DTYPE record.
EntryMetadata = tuple[int | float, ...]

_SUBLINEAR_TF_BY_COUNT = np.concatenate(([0], 1 + np.log(np.arange(1, MAX_TERM_COUNT + 1)))).astype(
    np.float32
)


def build_entry_metadata(
    revision_id: int, source_id: int, entry: Entry, analyzed: AnalyzedEntry
) -> EntryMetadata:
    """Return the metadata record of `entry`, whose terms are in `analyzed`, in METADATA_DTYPE order."""
    term_kinds = analyzed.term_vector.terms & TERM_KIND_MASK
    term_counts = (analyzed.term_vector.field_flags >> TITLE_BODY_COUNT_SHIFT) & MAX_TERM_COUNT
    squared_norms = np.bincount(term_kinds, compute_sublinear_tf(term_counts) ** 2, minlength=BIGRAM + 1)
    authors = {entry.author, *(comment.author for comment in entry.comments)}
    return (
        revision_id,
        hash_url(entry.url),
        hash_url(entry.duplicate_of or entry.superseded_by or ""),
        source_id,
        ENTRY_KINDS.index(entry.kind),
        ENTRY_STATUSES.index(entry.status),
        entry.release is not None,
        len(authors),
        len(analyzed.title_body_terms),
        len(analyzed.full_text_terms),
        max(squared_norms[UNIGRAM] ** 0.5, 1),
        max(squared_norms[BIGRAM] ** 0.5, 1),
    )


def compute_sublinear_tf(term_counts: NDArray[np.integer[Any]]) -> NDArray[np.float32]:
    """Return the sublinear term frequency 1 + ln(count) for each of `term_counts`, and 0 for a count of 0."""
    frequencies: NDArray[np.float32] = _SUBLINEAR_TF_BY_COUNT.take(term_counts)
    return frequencies


@dataclass(frozen=True)
class MetadataTable:
    """The metadata records and links of all indexed entries, both sorted by revision id.

    An entry's doc index is the index of its record in `records`.
    """

    records: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, METADATA_DTYPE))
    links: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, LINK_DTYPE))

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def revision_ids(self) -> IntArray:
        """Return the revision id at each doc index."""
        return np.ascontiguousarray(self.records["row"])

    @cached_property
    def mean_term_count(self) -> float:
        """Return the mean number of terms per entry, plus 1 so that it is never zero."""
        return float(self.records["entry_size"].mean()) + 1

    def get_doc_indexes(self, revision_ids: IntArray | Sequence[int]) -> IntArray:
        """Return the doc indexes of `revision_ids`, which must all be in the table."""
        return self.revision_ids.searchsorted(revision_ids)

    def apply_changes(
        self,
        deleted_ids: IntArray,
        new_records: Sequence[EntryMetadata],
        new_links: Sequence[tuple[int, int]],
    ) -> Self:
        """Return a copy without the revisions in `deleted_ids`, and with `new_records` and `new_links`."""
        remaining_records = self.records[~np.isin(self.revision_ids, deleted_ids)]
        remaining_links = self.links[~np.isin(self.links["row"], deleted_ids)]
        # New revision ids are higher than all existing ones, so appending preserves the sort order.
        return type(self)(
            np.concatenate((remaining_records, np.array(new_records, METADATA_DTYPE))),
            np.concatenate((remaining_links, np.array(new_links, LINK_DTYPE))),
        )

    def compute_scope_mask(self, scope: Scope, source_ids_by_name: Mapping[str, int]) -> NDArray[np.bool_]:
        """Return a mask that is true at the doc index of each entry in `scope`."""
        mask = np.ones(len(self), bool)
        if scope.sources is not None:
            source_ids = [source_ids_by_name[name] for name in scope.sources & source_ids_by_name.keys()]
            mask &= np.isin(self.records["source"], source_ids)
        if scope.kinds is not None:
            mask &= np.isin(self.records["kind"], [ENTRY_KINDS.index(kind) for kind in scope.kinds])
        if scope.statuses is not None:
            mask &= np.isin(
                self.records["status"], [ENTRY_STATUSES.index(status) for status in scope.statuses]
            )
        return mask

    def find_by_url_hash(self, url_hash: int) -> IntArray:
        """Return the doc indexes of the entries whose URL has `url_hash`, with cases first."""
        url_hashes, doc_indexes = self._url_index
        return doc_indexes[url_hashes.searchsorted(url_hash) : url_hashes.searchsorted(url_hash, "right")]

    def find_release_notes(self, url_hash: int) -> IntArray:
        """Return the doc indexes of the release notes that link to the change whose URL has `url_hash`."""
        doc_indexes, target_hashes = self._release_links
        return np.extract(target_hashes == url_hash, doc_indexes)

    @cached_property
    def edges(self) -> tuple[IntArray, IntArray]:
        """Return the links to indexed threads, as the doc indexes of their origins and of their targets.

        Links from release notes, and from an entry to itself, are excluded.
        """
        url_hashes, doc_indexes = self._url_index
        hash_indexes = url_hashes.searchsorted(self.links["target"]).clip(max=len(self) - 1)
        is_indexed = url_hashes[hash_indexes] == self.links["target"]
        is_thread_link = is_indexed & (self.records["kind"][doc_indexes[hash_indexes]] == THREAD_KIND)
        origins = self.get_doc_indexes(self.links["row"][is_thread_link])
        targets = doc_indexes[hash_indexes[is_thread_link]]
        is_included = (origins != targets) & ~self.records["release"][origins]
        return origins[is_included], targets[is_included]

    @cached_property
    def _release_links(self) -> tuple[IntArray, IntArray]:
        """Return the doc index and the target URL hash of each link in a release note."""
        doc_indexes = self.get_doc_indexes(self.links["row"])
        is_release = self.records["release"][doc_indexes]
        return doc_indexes[is_release], self.links["target"][is_release]

    @cached_property
    def _url_index(self) -> tuple[IntArray, IntArray]:
        """Return the URL hashes and the doc indexes of all entries, sorted by URL hash and then by kind."""
        doc_indexes = np.lexsort((self.records["kind"], self.records["address"]))
        return self.records["address"][doc_indexes], doc_indexes
