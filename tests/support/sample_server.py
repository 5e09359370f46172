"""Fixtures that serve the starter cases and one private case. A conftest imports those that it needs."""

import shutil
from contextlib import ExitStack, closing

import pytest

from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from tests.support.http_server import run_server
from tests.support.sample_sources import PRIVATE_CASE


@pytest.fixture(scope="session")
def private_source_directory(tmp_path_factory):
    """The directory of the source `internal`, which contains PRIVATE_CASE as `lease.md`."""
    directory = tmp_path_factory.mktemp("sources") / "internal"
    directory.mkdir()
    (directory / "lease.md").write_text(PRIVATE_CASE)
    return directory


@pytest.fixture(scope="session")
def sample_template_directory(starter_directory, private_source_directory, tmp_path_factory):
    """A data directory with the sources `neuron`, `internal` and `helpdesk`. Copy it before changing it."""
    directory = shutil.copytree(starter_directory, tmp_path_factory.mktemp("sample") / "data")
    sources = [Source("internal", str(private_source_directory)), Source("helpdesk", "pushed:helpdesk")]
    with closing(KnowledgeBase(directory)) as knowledge_base:
        knowledge_base.add_sources(sources)
    return directory


@pytest.fixture
def sample_data_directory(sample_template_directory, data_directory):
    """`data_directory`, filled with this test's own copy of the sample sources."""
    return shutil.copytree(sample_template_directory, data_directory)


@pytest.fixture
def server_exit_stack(sample_data_directory, monkeypatch):
    """The ExitStack of this test's servers. Closing it stops them and waits for their background tasks."""
    # Depending on `monkeypatch` keeps the test's patches in effect until the servers have stopped.
    with ExitStack() as exit_stack:
        yield exit_stack


@pytest.fixture
def start_server(sample_data_directory, server_exit_stack, serve_app, monkeypatch):
    """A function that sets `CASEBOOK_*` variables and starts a server. A second call starts a replica."""

    def start_with_settings(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"CASEBOOK_{name.upper()}", str(value))
        return server_exit_stack.enter_context(run_server(serve_app, sample_data_directory))

    return start_with_settings


@pytest.fixture(scope="module")
def shared_server(sample_template_directory, serve_app, tmp_path_factory):
    """A server whose sources no test changes.

    `admin_client` sends `admin_token`. `guest_client` sends `guest_token`, which may read only `neuron`.
    """
    directory = shutil.copytree(sample_template_directory, tmp_path_factory.mktemp("shared") / "data")
    with run_server(serve_app, directory) as server:
        server.admin_token = server.token_store.create_token("admin", is_admin=True)
        server.guest_token = server.token_store.create_token("guest", sources=["neuron"])
        server.admin_client = server.create_client(token=server.admin_token)
        server.guest_client = server.create_client(token=server.guest_token)
        yield server
