"""Fixtures that provide an Application on the conversation corpus. A conftest imports all four."""

import shutil
from contextlib import closing

import pytest

from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from tests.support.conversation_corpus import CASES, PRIVATE_THREADS, THREADS, write_cases, write_threads

SOURCE_NAMES = ("cases", "tracker", "tickets")


def _write_sources(root):
    write_cases(root / "cases", CASES)
    write_threads(root / "tracker", THREADS)
    write_threads(root / "tickets", PRIVATE_THREADS)


@pytest.fixture(scope="session")
def corpus_directory(starter_directory, tmp_path_factory):
    """A directory with one subdirectory per source, and `data`, which indexes them and the starter cases."""
    root = tmp_path_factory.mktemp("corpus")
    _write_sources(root)
    with closing(KnowledgeBase(shutil.copytree(starter_directory, root / "data"))) as knowledge_base:
        knowledge_base.add_sources([Source(name, str(root / name)) for name in SOURCE_NAMES])
    return root


@pytest.fixture
def editable_corpus_directory(corpus_directory):
    """`corpus_directory`, whose source files are restored after the test."""
    yield corpus_directory
    _write_sources(corpus_directory)


@pytest.fixture
def application(corpus_directory, data_directory):
    """An Application on this test's copy of the indexed corpus, in `data_directory`."""
    shutil.copytree(corpus_directory / "data", data_directory)
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        yield Application(AnswerPipeline(knowledge_base))


@pytest.fixture
def create_replica(application):
    """A function that creates an Application on the same knowledge base, and reads the settings again."""
    return lambda: Application(AnswerPipeline(application.pipeline.knowledge_base))
