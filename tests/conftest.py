import os
import shutil
import threading
from contextlib import closing, contextmanager

import pytest
import uvicorn
from click.testing import CliRunner

from indexer.knowledge_base import KnowledgeBase
from service.answering.pipeline import AnswerPipeline
from service.cli.bootstrap import STARTER_SOURCE
from service.cli.main import main
from tests.support.waiting import wait_until

# Tests import ONNX Runtime to see whether it is installed, before Casebook has set this.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail every test that would be skipped.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that use the `browser` or `postgres` fixture, and make every marked test `slow`."""
    for item in items:
        for name in ("browser", "postgres"):
            if name in item.fixturenames:
                item.add_marker(name)
            if item.get_closest_marker(name):
                item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def postgres():
    """A real PostgreSQL server on loopback."""
    from eval.benchmarks import postgres

    if postgres.find_postgres_bin_directory() is None:
        pytest.skip(postgres.POSTGRES_MISSING_MESSAGE)
    # Without fsync a crash of the server alone loses nothing, and its recovery is quick.
    with postgres.run_temporary_postgres("-c fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def starter_directory(tmp_path_factory):
    """A data directory with the starter cases. Copy it before changing it."""
    directory = tmp_path_factory.mktemp("starter")
    with closing(KnowledgeBase(directory)) as knowledge_base:
        knowledge_base.add_sources([STARTER_SOURCE])
    return directory


@pytest.fixture
def data_directory(tmp_path):
    """The path of this test's data directory, which does not exist yet."""
    return tmp_path / "data"


@pytest.fixture
def starter_pipeline(starter_directory, data_directory):
    """An AnswerPipeline on this test's own copy of the starter cases, in `data_directory`."""
    shutil.copytree(starter_directory, data_directory)
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        yield AnswerPipeline(knowledge_base)


@pytest.fixture
def knowledge_base(data_directory):
    """An empty knowledge base in `data_directory`."""
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        yield knowledge_base


@pytest.fixture
def run_cli(data_directory):
    """A function that runs the real command line on `data_directory`."""

    def invoke_command(*arguments, input=None):
        return CliRunner().invoke(
            main, ["--data", str(data_directory), *map(str, arguments)], input, catch_exceptions=False
        )

    return invoke_command


@pytest.fixture(scope="session")
def serve_app():
    """`with serve_app(app) as url:` runs the app on a free loopback port."""

    @contextmanager
    def run_server(app):
        server = uvicorn.Server(uvicorn.Config(app, port=0, log_level="warning"))
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            wait_until(lambda: server.started or not thread.is_alive(), "the server starts")
            assert server.started, "The server exited during start-up"
            yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()

    return run_server
