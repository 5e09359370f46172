"""Track document frequencies: the number of entries that contain each term."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from indexer.search.hashing import Terms

# Sorts after every real term, so that a binary search never returns an index past the end.
_SENTINEL_TERM = 0xFFFFFFFF


@dataclass(frozen=True)
class DocumentFrequencies:
    """An immutable table of document frequencies, as parallel arrays sorted by term."""

    terms: Terms = field(default_factory=lambda: np.array([_SENTINEL_TERM], np.uint32))
    counts: NDArray[np.int32] = field(default_factory=lambda: np.ones(1, np.int32))

    def get_counts(self, terms: Terms) -> NDArray[np.int32]:
        """Return the document frequency of each of `terms`, which is 0 for an unknown term."""
        indexes = self.terms.searchsorted(terms)
        return np.where(self.terms[indexes] == terms, self.counts[indexes], 0)

    def apply_changes(self, terms_per_entry: Sequence[Terms], delta: int) -> Self:
        """Return a copy with the entries in `terms_per_entry` added (`delta` 1) or removed (`delta` -1)."""
        if not terms_per_entry:
            return self
        terms, entry_counts = np.unique(np.concatenate(terms_per_entry), return_counts=True)
        indexes = self.terms.searchsorted(terms)
        is_new = self.terms[indexes] != terms
        updated_counts = self.counts.copy()
        updated_counts[indexes[~is_new]] += delta * entry_counts[~is_new]
        merged_terms = np.insert(self.terms, indexes[is_new], terms[is_new])
        merged_counts = np.insert(updated_counts, indexes[is_new], delta * entry_counts[is_new])
        is_used = merged_counts > 0
        return type(self)(merged_terms[is_used], merged_counts[is_used])
