from eval.replay.point_in_time import parse_earliest_timestamp, reconstruct_thread
from kb.entries import Comment, Entry


def test_comment_without_an_exact_timestamp_is_excluded_if_it_may_follow_the_cutoff():
    comments = (Comment("dated", date="2024-01-05"), Comment("undated"))
    thread = Entry("1", "thread", "T", "u", "", date="2024-01-01", comments=comments, state="open")
    same_day_cutoff = parse_earliest_timestamp("2024-01-05T18:00:00Z")
    next_day_cutoff = parse_earliest_timestamp("2024-01-06T01:00:00Z")
    assert reconstruct_thread(thread, same_day_cutoff).comments == ()
    assert reconstruct_thread(thread, next_day_cutoff).comments == comments[:1]
