"""Splits labelled queries into a training part and a held-out part."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from eval.replay.ratings import RATED_KINDS
from eval.replay.runner import get_query_timestamp
from eval.scoring.queries import LabelledQuery


@dataclass(frozen=True, slots=True)
class QuerySplit:
    """The queries that models are fitted on, and those that decide whether the result is adopted."""

    training: list[LabelledQuery]
    held_out: list[LabelledQuery]


def split_queries(queries: Sequence[LabelledQuery]) -> QuerySplit:
    """Hold out the latest third of `queries`, since tuning is for what will be asked next.

    Links, labels and feedback are split separately: they cover different times, and both parts need each.
    """
    queries_by_origin: defaultdict[str, list[LabelledQuery]] = defaultdict(list)
    for query in sorted(queries, key=get_query_timestamp):
        queries_by_origin[query.kind if query.kind in RATED_KINDS else "link"].append(query)
    held_out_keys: set[str] = set()
    for origin_queries in queries_by_origin.values():
        keys = list(dict.fromkeys(map(_get_group_key, origin_queries)))
        held_out_keys.update(keys[len(keys) - len(keys) // 3 :])
    return QuerySplit(
        training=[query for query in queries if _get_group_key(query) not in held_out_keys],
        held_out=[query for query in queries if _get_group_key(query) in held_out_keys],
    )


def _get_group_key(query: LabelledQuery) -> str:
    """Return a key that keeps the queries of one thread, or repeats of one text, in the same part."""
    return query.url or query.text
