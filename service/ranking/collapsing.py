"""Result collapsing: groups a duplicate with its original, and a thread with the case written from it."""

from dataclasses import dataclass

import numpy as np

from indexer.search.metadata_table import CASE_KIND, THREAD_KIND
from indexer.search.snapshot import ScopedIndex
from service.ranking.candidates import CandidateSet
from service.ranking.query import FloatArray

MAX_DUPLICATE_HOPS = 4
# This many top groups are always classified and reranked, and so are this many top cases at any rank.
RERANK_DEPTH = 5
# Only this many top candidates, and the top cases, can join an existing group. Otherwise the members of a
# group would depend on the number of results requested.
MAX_GROUPED_CANDIDATES = 30


@dataclass(frozen=True, slots=True)
class DuplicateGroup:
    """The candidates that describe one problem and are returned as one result."""

    # The document index of the entry that the result shows. It need not be one of the candidates.
    representative: int
    # Indexes into the candidate set, best first.
    candidate_indexes: list[int]
    # Whether the group can become the top match. This never depends on the number of results requested.
    is_rerank_candidate: bool


def collapse_duplicates(candidates: CandidateSet, scores: FloatArray, limit: int) -> list[DuplicateGroup]:
    """Group `candidates` in order of `scores`. Return the top `limit` groups and all rerank candidates."""
    ranking = np.argsort(-scores, kind="stable")
    top_cases = ranking[candidates.kinds[ranking] == CASE_KIND][:RERANK_DEPTH]
    can_join_group = (np.arange(len(ranking)) < MAX_GROUPED_CANDIDATES) | np.isin(ranking, top_cases)
    doc_indexes = candidates.doc_indexes[ranking]
    metadata = candidates.index.metadata.records
    kinds = metadata["kind"]
    url_hashes = metadata["address"]
    # Several cases can have the URL of one thread. Reversing the order lets the highest-ranked case win.
    case_doc_indexes = doc_indexes[can_join_group & (kinds[doc_indexes] == CASE_KIND)][::-1]
    cases_by_url_hash = dict(
        zip(url_hashes[case_doc_indexes].tolist(), case_doc_indexes.tolist(), strict=True)
    )

    members_by_representative: dict[int, list[int]] = {}
    # Visit the candidates that can join a group first. The others only add groups until there are `limit`.
    for rank in np.argsort(~can_join_group, kind="stable").tolist():
        if not can_join_group[rank] and len(members_by_representative) >= limit:
            break
        representative = _find_original(candidates.index, int(doc_indexes[rank]))
        if cases_by_url_hash and kinds[representative] == THREAD_KIND:
            representative = cases_by_url_hash.get(url_hashes[representative], representative)
        if can_join_group[rank] or representative not in members_by_representative:
            members_by_representative.setdefault(representative, []).append(int(ranking[rank]))

    top_case_indexes = set(top_cases.tolist())
    groups = []
    for group_rank, (representative, members) in enumerate(members_by_representative.items()):
        is_rerank_candidate = group_rank < RERANK_DEPTH or not top_case_indexes.isdisjoint(members)
        if group_rank < limit or is_rerank_candidate:
            groups.append(DuplicateGroup(representative, members, is_rerank_candidate))
    return groups


def _find_original(index: ScopedIndex, doc_index: int) -> int:
    """Follow up to MAX_DUPLICATE_HOPS duplicate links from `doc_index`, and return the last document index.

    If the links form a cycle, return its lowest document index, so that all its members are in one group.
    """
    chain = [doc_index]
    for _ in range(MAX_DUPLICATE_HOPS):
        original_url_hash = index.metadata.records["original"][chain[-1]]
        if not original_url_hash:
            break
        originals = index.find_by_url_hash(original_url_hash).tolist()
        if not originals:
            break
        original = originals[0]
        if original in chain:
            return min(chain[chain.index(original) :])
        chain.append(original)
    return chain[-1]
