import json

import pytest

from tests.support.evaluation import LEASE_ERROR

pytestmark = pytest.mark.slow


def test_labels_are_stored_scored_and_replaceable(tracker, run_cli):
    tracker.add_issue(1, "Lease expires \x1b]0;title\x07", LEASE_ERROR)
    second_url, _, fourth_url = (
        tracker.add_issue(day, f"Lease trouble {day}", LEASE_ERROR) for day in (2, 3, 4)
    )
    tracker.index_issues()

    def get_ranks_by_url():
        run = json.loads(run_cli("eval", "--from-duplicates", "--json").stdout)
        assert "hit@1" not in run["scores"]["casebook"]["labelled"]
        return {query["id"].split()[0]: query["rank"] for query in run["queries"]}

    # End of input at the third prompt aborts the command, as Ctrl-C does.
    result = run_cli("label", input="Y\ns\n")
    assert "First match: Lease expires" in result.stdout
    assert "\x1b]" not in result.stdout
    assert get_ranks_by_url() == {second_url: 1}
    assert "Thread 1 of 1: Lease trouble 4" in run_cli("label", "--latest", 1, input="n\n").stdout
    assert get_ranks_by_url() == {second_url: 1, fourth_url: None}
    run_cli("label", second_url, input="n\n")
    assert get_ranks_by_url() == {second_url: None, fourth_url: None}
