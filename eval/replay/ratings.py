"""Store and load ratings of individual matches: labels from `casebook label`, and feedback votes."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from sqlalchemy import delete, insert, select

from eval.replay.duplicates import build_report_query, is_parsable
from eval.scoring.queries import LabelledQuery
from eval.scoring.runs import Outcome
from indexer.store.schema import answers, labels, votes
from kb.entries import Entry
from kb.text.links import canonicalize_url
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.models.principal import LOCAL_PRINCIPAL
from service.store.database import ActivityDatabase

LABELLED_KIND = "labelled"
FEEDBACK_KIND = "feedback"
# The query kinds whose labels cover only the matches that were displayed. Any other match is unrated.
RATED_KINDS = (LABELLED_KIND, FEEDBACK_KIND)


def save_label(
    database: ActivityDatabase, thread_url: str, candidate_url: str, *, is_same_problem: bool
) -> None:
    """Store whether `candidate_url` has the same problem as `thread_url`, replacing any previous label."""
    primary_key = {"thread_url": canonicalize_url(thread_url), "candidate_url": candidate_url}
    with database.begin_durable_transaction() as connection:
        connection.execute(delete(labels).filter_by(**primary_key))
        connection.execute(insert(labels), {**primary_key, "is_same_problem": is_same_problem})


def load_labelled_queries(database: ActivityDatabase, threads: Mapping[str, Entry]) -> list[LabelledQuery]:
    """Return a query for each of `threads`, keyed by canonical URL, that has a label in `database`."""
    relevant_urls: defaultdict[str, list[str]] = defaultdict(list)
    irrelevant_urls: defaultdict[str, list[str]] = defaultdict(list)
    with database.engine.connect() as connection:
        for row in connection.execute(select(labels).order_by(labels.c.candidate_url)):
            if row.is_same_problem:
                relevant_urls[row.thread_url].append(row.candidate_url)
            else:
                irrelevant_urls[row.thread_url].append(row.candidate_url)

    queries = []
    for url, thread in threads.items():
        if url in relevant_urls or url in irrelevant_urls:
            query = build_report_query(thread, LABELLED_KIND, relevant_urls[url])
            queries.append(query.model_copy(update={"irrelevant": irrelevant_urls[url]}))
    return list(filter(is_parsable, queries))


def load_feedback_queries(pipeline: AnswerPipeline) -> list[LabelledQuery]:
    """Return a query for each paste in the database of `pipeline` that has a vote and is still retained."""
    queries = [
        LabelledQuery.model_validate_json(line)
        for line in Application(pipeline).usage.export_labelled_queries(LOCAL_PRINCIPAL)
    ]
    statement = select(answers.c.id, answers.c.asked_at).where(answers.c.id.in_(select(votes.c.question_id)))
    with pipeline.activity_database.engine.connect() as connection:
        asked_at_by_id = {
            answer_id: datetime.fromtimestamp(timestamp, UTC).isoformat()
            for answer_id, timestamp in connection.execute(statement)
        }
    return [
        query.model_copy(update={"kind": FEEDBACK_KIND, "asked_at": asked_at_by_id[query.id]})
        for query in queries
    ]


def is_first_match_correct(outcome: Outcome) -> bool | None:
    """Return whether the first match of `outcome` is relevant, or None if that match is unrated."""
    if outcome.rank == 1:
        return True
    query = outcome.query
    if query.kind in RATED_KINDS and outcome.urls and outcome.urls[0] not in query.irrelevant:
        return None
    return False
