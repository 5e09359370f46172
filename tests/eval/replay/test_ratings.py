import pytest

from eval.replay.point_in_time import parse_earliest_timestamp
from eval.replay.ratings import load_feedback_queries
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.models.principal import LOCAL_PRINCIPAL
from tests.support.evaluation import SCHEDULER_ERROR, format_timestamp

pytestmark = pytest.mark.slow


def test_feedback_becomes_a_labelled_query_with_the_time_of_its_question(tracker, knowledge_base):
    url = tracker.add_issue(1, "Lease expires", SCHEDULER_ERROR)
    tracker.index_issues()
    pipeline = AnswerPipeline(knowledge_base)
    application = Application(pipeline)
    answer = application.answer_message(SCHEDULER_ERROR, LOCAL_PRINCIPAL)
    application.record_feedback(answer.id, answer.matches[0].id, False, LOCAL_PRINCIPAL)
    [query] = load_feedback_queries(pipeline)
    assert (query.text, query.relevant, query.irrelevant) == (SCHEDULER_ERROR, [], [url])
    assert parse_earliest_timestamp(query.asked_at) > parse_earliest_timestamp(format_timestamp(1))
