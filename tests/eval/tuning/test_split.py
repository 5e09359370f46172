from eval.scoring.queries import LabelledQuery
from eval.tuning.split import split_queries
from tests.support.evaluation import format_timestamp


def build_query(kind, day):
    return LabelledQuery(
        id=kind, text=kind, kind=kind, url=f"u{day}", relevant=[], asked_at=format_timestamp(day)
    )


def test_latest_third_is_held_out_and_no_thread_is_in_both_sets():
    duplicate_queries = [build_query(kind, day) for day in range(6) for kind in ("report", "paste")]
    labelled_queries = [build_query("labelled", day) for day in (5, 7, 8)]
    split = split_queries(duplicate_queries + labelled_queries)
    assert {query.url for query in split.held_out} == {"u4", "u5", "u8"}
    assert {query.url for query in split.training} == {"u0", "u1", "u2", "u3", "u7"}
