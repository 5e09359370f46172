import pytest

from eval.replay.point_in_time import parse_earliest_timestamp
from eval.tuning.pairs import build_training_pairs
from tests.support.evaluation import SCHEDULER_ERROR, format_timestamp

pytestmark = pytest.mark.slow

REPLY_TEMPLATE = (
    "The {} renews its lease on a timer that stops whenever the machine goes to sleep for a while."
)


def test_training_pairs_exclude_text_posted_from_the_cutoff_time_on(tracker, knowledge_base):
    early_reply = REPLY_TEMPLATE.format("worker")
    late_reply = REPLY_TEMPLATE.format("latecomer")
    original_url = tracker.add_issue(1, "Lease expires", SCHEDULER_ERROR, replies=[(9, late_reply)])
    tracker.add_issue(2, "Jobs vanish", replies=[(3, early_reply)], closed_day=4, duplicate_of=original_url)
    tracker.add_issue(8, "A latecomer", SCHEDULER_ERROR, duplicate_of=original_url)
    tracker.index_issues()
    cutoff_time = parse_earliest_timestamp(format_timestamp(8))
    text_pairs = [pair[:2] for pair in build_training_pairs(knowledge_base, cutoff_time)]
    assert (SCHEDULER_ERROR, "Lease expires") in text_pairs
    assert ("Jobs vanish", early_reply) in text_pairs
    assert any(
        query.startswith("Jobs vanish") and document.startswith("Lease expires")
        for query, document in text_pairs
    )
    assert "latecomer" not in str(text_pairs)
