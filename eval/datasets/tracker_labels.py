"""Label threads as the same problem as a benchmark query or not, from duplicate links and model labels."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path

from eval.scoring.queries import LabelledQuery
from indexer.search.hashing import hash_url

TRACKER_LABELS_PATH = Path(__file__).parent / "labels" / "trackers.jsonl"


def get_report_id(query: LabelledQuery) -> str:
    """Return `query.id` without its last component, which distinguishes a report from its paste."""
    report_id, _, _ = query.id.rpartition("-")
    return report_id


def get_match_labels(query: LabelledQuery) -> dict[int, bool]:
    """Return whether each labelled thread is the same problem as `query`, by URL hash.

    A duplicate link from the tracker overrides a model label.
    """
    model_labels = _load_model_labels().get(get_report_id(query), {})
    return model_labels | {hash_url(url): True for url in query.relevant}


@cache
def _load_model_labels() -> dict[str, dict[int, bool]]:
    """Return the labels in TRACKER_LABELS_PATH, keyed by report id and then URL hash."""
    labels: dict[str, dict[int, bool]] = defaultdict(dict)
    for record in map(json.loads, TRACKER_LABELS_PATH.read_bytes().splitlines()):
        labels[record["report"]][hash_url(record["url"])] = record["same"]
    return labels
