"""Fixtures that serve the sources of `access_corpus`. A conftest imports those that its directory uses."""

import re
import shutil
import subprocess
from contextlib import ExitStack, closing

import httpx2
import pytest

from indexer.knowledge_base import KnowledgeBase
from tests.support.access_corpus import write_sources
from tests.support.http_server import PROXY_HEADERS, build_bearer_headers, run_server
from tests.support.processes import CASEBOOK_COMMAND

ALL_AUTH_METHODS_SETTINGS = """\
CASEBOOK_TRUST_LOOPBACK=true
CASEBOOK_TRUSTED_PROXIES=127.0.0.1
CASEBOOK_SSO_HEADER=X-Signed-In
CASEBOOK_SSO_ADMINS=Maintainer-A@corp.example
CASEBOOK_EMBED_ORIGINS=https://docs.example
CASEBOOK_SLACK_SIGNING_SECRET=slack-secret
CASEBOOK_GITHUB_WEBHOOK_SECRET=github-secret
"""
REMOTE_SSO_PROXY_SETTINGS = "CASEBOOK_SSO_HEADER=X-Signed-In\nCASEBOOK_TRUSTED_PROXIES=192.0.2.1"


def copy_data_directory(template_directory, data_directory, settings=""):
    """Copy `template_directory` to `data_directory`, with `settings` as its settings file."""
    shutil.copytree(template_directory, data_directory)
    (data_directory / "casebook.env").write_text(settings)
    return data_directory


@pytest.fixture(scope="session")
def access_template_directory(tmp_path_factory):
    """A data directory with the access corpus. Copy it before changing it."""
    root = tmp_path_factory.mktemp("access")
    with closing(KnowledgeBase(root / "data")) as knowledge_base:
        reports = knowledge_base.add_sources(write_sources(root))
        assert not any(report.error for report in reports)
    return root / "data"


@pytest.fixture
def start_access_server(access_template_directory, data_directory, serve_app):
    """A function that starts a server on this test's own copy of the corpus, in `data_directory`."""
    with ExitStack() as exit_stack:

        def start_server(settings="", without_source=None):
            copy_data_directory(access_template_directory, data_directory, settings)
            if without_source:
                with closing(KnowledgeBase(data_directory)) as knowledge_base:
                    knowledge_base.remove_source(without_source)
            return exit_stack.enter_context(run_server(serve_app, data_directory))

        yield start_server


@pytest.fixture(scope="module")
def default_server(access_template_directory, tmp_path_factory, serve_app):
    """A server with the default settings."""
    directory = copy_data_directory(access_template_directory, tmp_path_factory.mktemp("default") / "data")
    with run_server(serve_app, directory) as server:
        yield server


@pytest.fixture(scope="module")
def all_auth_server(access_template_directory, tmp_path_factory, serve_app):
    """A server with every authentication method enabled."""
    directory = tmp_path_factory.mktemp("all-auth") / "data"
    copy_data_directory(access_template_directory, directory, ALL_AUTH_METHODS_SETTINGS)
    with run_server(serve_app, directory) as server:
        yield server


@pytest.fixture(scope="module")
def clients_by_role(all_auth_server):
    """A client of `all_auth_server` for each kind of caller."""
    create_client = all_auth_server.create_client
    create_token = all_auth_server.token_store.create_token
    revoked_token = create_token("revoked")
    cookie_token = create_token("browser")
    all_auth_server.token_store.revoke_token("revoked")
    return {
        "local": create_client(),
        "anonymous": all_auth_server.create_anonymous_client(),
        "invalid token": create_client(token="cbk_" + "0" * 48),
        "revoked token": create_client(token=revoked_token),
        "revoked cookie": create_client(
            {**PROXY_HEADERS, "Cookie": f"casebook_token={revoked_token}; casebook_visitor=a"}
        ),
        "scoped token": create_client(token=create_token("scoped", sources=["tracker", "team"])),
        "reader token": create_client(token=create_token("reader")),
        "reader cookie": create_client({"Cookie": f"casebook_token={cookie_token}"}),
        "admin token": create_client(token=create_token("admin", is_admin=True)),
        "sso reader": create_client({"X-Signed-In": "reporter-a@corp.example"}),
        "sso admin": create_client({"X-Signed-In": "maintainer-a@CORP.example"}),
        "cross-origin": create_client({"Origin": "https://other.example"}),
    }


@pytest.fixture
def server_process_and_client(access_template_directory, data_directory, run_cli):
    """A `casebook serve` subprocess, and a client that sends the administrator token named `ops`."""
    copy_data_directory(access_template_directory, data_directory, REMOTE_SSO_PROXY_SETTINGS)
    headers = build_bearer_headers(run_cli("token", "create", "ops", "--admin").stdout.strip())
    command = [*CASEBOOK_COMMAND, "--data", data_directory, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = read_server_url(process.stderr)
            with httpx2.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
                yield process, client
        finally:
            process.kill()


def read_server_url(log_stream):
    """Read `log_stream` up to the line that has the server's URL, and return the URL."""
    for line in log_stream:
        if match := re.search(r"http://[\d.:]+", line):
            return match[0]
    raise AssertionError("The server exited before it logged its URL")
