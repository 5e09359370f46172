from eval.comparison import compute_change
from tests.support.evaluation import build_outcome


def build_outcome_pair(query_id, old_rank, new_rank, relevant_url=None):
    return (
        build_outcome(query_id, old_rank, relevant_url=relevant_url),
        build_outcome(query_id, new_rank, relevant_url=relevant_url),
    )


def test_queries_with_the_same_relevant_entry_count_as_one_sample():
    unchanged_pairs = [build_outcome_pair(f"s{index}", 1, 1) for index in range(20)]
    correlated_regressions = [build_outcome_pair(f"q{index}", 1, 2, relevant_url="u") for index in range(8)]
    independent_regressions = [build_outcome_pair(f"q{index}", 1, 2) for index in range(8)]
    assert not compute_change("hit@1", unchanged_pairs + correlated_regressions).worse
    assert compute_change("hit@1", unchanged_pairs + independent_regressions).worse
