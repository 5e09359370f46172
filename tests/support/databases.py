"""Fixtures and helpers for tests that run on both SQLite and a real PostgreSQL server.

A test that uses `database_url`, directly or through another fixture here, runs once on each database.
"""

from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from eval.datasets import synthetic_cases
from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from kb.paste import parse_paste
from service.answering.pipeline import AnswerPipeline

DUMP_DIRECTORY = Path(__file__).parents[1] / "indexer" / "store" / "formats"
POSTGRES_PARAMETER = pytest.param("postgres", marks=pytest.mark.postgres)

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
postgres_only = pytest.mark.parametrize("database_url", [POSTGRES_PARAMETER], indirect=True)


@pytest.fixture(params=["sqlite", POSTGRES_PARAMETER])
def database_url(request, monkeypatch):
    """The URL of an empty PostgreSQL schema, or None for SQLite. `run_cli` uses the same database."""
    url = request.getfixturevalue("postgres").create_schema() if request.param == "postgres" else None
    monkeypatch.setenv("CASEBOOK_DATABASE_URL", url or "")
    return url


@pytest.fixture
def knowledge_base(database_url, data_directory):
    """An empty knowledge base in `database_url`."""
    with closing(KnowledgeBase(data_directory, database_url=database_url)) as knowledge_base:
        yield knowledge_base


@pytest.fixture
def open_replica(database_url, data_directory, tmp_path_factory):
    """A function that opens the same database again. On PostgreSQL each replica has its own directory."""
    with ExitStack() as stack:

        def open_knowledge_base(encoder=None):
            directory = tmp_path_factory.mktemp("replica") if database_url else data_directory
            return stack.enter_context(closing(KnowledgeBase(directory, encoder, database_url)))

        yield open_knowledge_base


@pytest.fixture
def case_directory(tmp_path, knowledge_base):
    """The directory of the source "cases", which has revision 1 of the synthetic cases 1 and 2."""
    directory = tmp_path / "cases"
    synthetic_cases.write_cases(directory, {1: 1, 2: 1})
    knowledge_base.add_sources([Source("cases", str(directory))])
    return directory


def query_case_revision(knowledge_base, case_number):
    """Query the error of the synthetic case `case_number`, and return the revision that the answer quotes.

    Return None if the top match is not that case.
    """
    paste = parse_paste(synthetic_cases.build_error_message(case_number))
    answer = AnswerPipeline(knowledge_base).answer_query(paste)
    quoted_case = synthetic_cases.find_quoted_case(str(answer.matches[:1]))
    if not quoted_case:
        return None
    quoted_number, revision = quoted_case
    return revision if quoted_number == case_number else None
