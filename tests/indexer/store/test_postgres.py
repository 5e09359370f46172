"""PostgreSQL restarts, outages and invalid URLs."""

import pytest

from indexer.knowledge_base import KnowledgeBase
from kb.errors import CasebookError, UnavailableError
from tests.support.databases import postgres_only, query_case_revision


@postgres_only
def test_writer_that_lost_its_lock_in_a_restart_writes_nothing(
    knowledge_base, case_directory, postgres, open_replica
):
    replica = open_replica()
    with knowledge_base.begin_write():
        postgres.simulate_crash()
        postgres.start()
        assert replica.sync_sources(timeout_seconds=0)[0].unchanged == 2
        for _ in range(2):
            with pytest.raises(UnavailableError):
                knowledge_base.store.change_log.set_properties(late="yes")
    assert "late" not in replica.store.change_log.get_properties()
    assert knowledge_base.sync_sources(timeout_seconds=0)[0].unchanged == 2


@postgres_only
def test_outage_is_reported_without_the_password_and_queries_recover(
    knowledge_base, case_directory, postgres, database_url, run_cli
):
    postgres.simulate_crash()
    try:
        with pytest.raises(UnavailableError, match="PostgreSQL database is unavailable"):
            knowledge_base.get_snapshot()
        result = run_cli("ask", "anything")
    finally:
        postgres.start()
    assert (result.exit_code, "is unavailable" in result.output) == (1, True)
    password = database_url.split(":")[2].partition("@")[0]
    assert password not in result.output
    assert query_case_revision(knowledge_base, 1) == 1


@pytest.mark.parametrize(
    "invalid_url", ["mysql://a:hunter2@db.example/x", "hunter2", "postgres://a:x@hunter2@db/x"]
)
def test_invalid_database_url_is_rejected_without_echoing_it(data_directory, invalid_url):
    with pytest.raises(CasebookError, match="not a PostgreSQL URL") as error:
        KnowledgeBase(data_directory, database_url=invalid_url)
    assert "hunter2" not in str(error.value)
