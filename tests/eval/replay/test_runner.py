import pytest

from eval.replay.runner import load_all_entries, replay_queries, run_point_in_time
from eval.scoring.queries import LabelledQuery
from indexer.models.source_events import Source
from kb.errors import CasebookError
from tests.support.evaluation import LEASE_ERROR, format_timestamp

QUOTA_ERROR = "QuotaError: uploader quota exhausted for tenant"


def build_query(day, relevant=()):
    return LabelledQuery(id=day, text=LEASE_ERROR, relevant=list(relevant), asked_at=format_timestamp(day))


def replay_entries(knowledge_base, *days):
    """Return, for each of `days`, the entries of `knowledge_base` as of that day, by URL."""
    replay_steps = replay_queries(knowledge_base, [build_query(day) for day in days])
    return [
        {stored.entry.url: stored.entry for stored in load_all_entries(step.knowledge_base)}
        for step in replay_steps
    ]


@pytest.mark.slow
def test_thread_created_after_the_query_is_neither_retrieved_nor_relevant(tracker, knowledge_base):
    url = tracker.add_issue(5, "Lease expires", LEASE_ERROR)
    tracker.index_issues()
    earlier, later = run_point_in_time(knowledge_base, [build_query(6, [url]), build_query(4, [url])])
    assert (earlier.urls, earlier.query.relevant) == ((), [])
    assert (later.urls, later.rank) == ((url,), 1)


@pytest.mark.slow
def test_comments_links_and_state_are_replayed_in_chronological_order(tracker, knowledge_base):
    original_url = tracker.add_issue(1, "Quota", QUOTA_ERROR)
    url = tracker.add_issue(
        2, "Lease", LEASE_ERROR, replies=[(4, "Looking.")], closed_day=6, duplicate_of=original_url
    )
    tracker.index_issues()
    threads = [entries[url] for entries in replay_entries(knowledge_base, 3, 5, 7)]
    assert [
        (len(thread.comments), thread.state, thread.links, thread.duplicate_of) for thread in threads
    ] == [
        (0, "open", (), None),
        (1, "open", (), None),
        (2, "closed", (original_url,), original_url),
    ]


@pytest.mark.slow
def test_fix_is_not_quoted_before_it_is_posted(tracker, knowledge_base):
    fix = "You can work around this by setting `LEASE_SECONDS=90`."
    tracker.add_issue(1, "Lease expires", LEASE_ERROR, replies=[(5, fix)])
    tracker.index_issues()
    earlier, later = run_point_in_time(knowledge_base, [build_query(4), build_query(6)])
    assert (earlier.quoted_fix, later.quoted_fix) == ("", fix)


@pytest.mark.slow
def test_case_that_cites_a_thread_is_excluded_until_the_thread_is_closed(tracker, knowledge_base, tmp_path):
    url = tracker.add_issue(1, "Lease expires", LEASE_ERROR, closed_day=5)
    tracker.index_issues()
    case_path = tmp_path / "lease.md"
    case_path.write_text(
        f"---\ntitle: Lease\nurl: {url}\n---\n## Symptom\n```\n{LEASE_ERROR}\n```\n## Fix\nWait.\n"
    )
    knowledge_base.add_sources([Source("cases", str(case_path))])
    earlier, later = run_point_in_time(knowledge_base, [build_query(4), build_query(6)])
    assert (earlier.first_match.kind, later.first_match.kind) == ("thread", "case")


@pytest.mark.slow
def test_replay_does_not_modify_the_knowledge_base(tracker, knowledge_base):
    tracker.add_issue(1, "Lease expires", LEASE_ERROR, closed_day=5)
    tracker.index_issues()
    initial_sequence = knowledge_base.store.change_log.get_latest_sequence()
    assert replay_entries(knowledge_base, 2, 6)
    assert knowledge_base.store.change_log.get_latest_sequence() == initial_sequence


def test_query_without_a_timestamp_is_rejected_with_its_id(knowledge_base):
    with pytest.raises(CasebookError, match=r"q7 .*asked_at"):
        run_point_in_time(knowledge_base, [LabelledQuery(id="q7", text=LEASE_ERROR, relevant=[])])
