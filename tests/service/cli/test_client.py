"""`casebook ask --server`, which queries a server and opens no local data."""

import json
import subprocess
import sys

import pytest

from tests.support.fakes.server import FakeResponse, JsonServer
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL, PUBLIC_ERROR

HEAVY_MODULES = ["faiss", "fastapi", "numpy", "onnxruntime", "sqlalchemy", "tantivy", "tokenizers"]
REPORT_IMPORTS_SCRIPT = f"""
import sys
from service.cli.main import main

main(standalone_mode=False)
print("loaded:", [name for name in {HEAVY_MODULES} if name in sys.modules])
"""


def test_server_answers_within_the_scope_of_the_token(run_cli, shared_server, data_directory, monkeypatch):
    def fetch_match_sources(token):
        monkeypatch.setenv("CASEBOOK_TOKEN", token)
        result = run_cli("ask", "--server", f"{shared_server.url}/", "--json", "--limit", 1, PRIVATE_ERROR)
        return [match["source"] for match in json.loads(result.stdout)["matches"]]

    assert fetch_match_sources(shared_server.admin_token) == ["internal"]
    assert fetch_match_sources(shared_server.guest_token) == ["neuron"]
    monkeypatch.setenv("CASEBOOK_TOKEN", "invalid")
    assert "CASEBOOK_TOKEN" in run_cli("ask", "--server", shared_server.url, PRIVATE_ERROR).stderr
    assert not data_directory.exists()


@pytest.mark.slow
def test_remote_query_imports_no_model_database_or_index_library(shared_server):
    command = [
        sys.executable,
        "-c",
        REPORT_IMPORTS_SCRIPT,
        "ask",
        "--server",
        shared_server.url,
        PUBLIC_ERROR,
    ]
    assert subprocess.check_output(command).endswith(b"loaded: []\n")


@pytest.mark.parametrize(
    ("reply", "expected_message"),
    [
        (FakeResponse(b"<html>Sign in</html>"), "not Casebook's"),
        (FakeResponse(b"Bad gateway", 502), "HTTP 502"),
        (FakeResponse(b"", 307, {"Location": "/elsewhere"}), "redirects"),
    ],
)
def test_unexpected_response_and_connection_failure_are_reported(run_cli, reply, expected_message):
    with JsonServer() as fake_server:
        fake_server.intercept = lambda _: reply
        # The paste is a JSON string, because the fake server parses every body as JSON.
        assert expected_message in run_cli("ask", "--server", fake_server.url, '"oops"').stderr
    assert len(fake_server.requests) == 1
    assert "no answer" in run_cli("ask", "--server", fake_server.url, "oops").stderr


def test_server_url_and_token_are_read_from_the_settings_file(run_cli, shared_server, data_directory):
    data_directory.mkdir()
    settings = f"CASEBOOK_SERVER={shared_server.url}\nCASEBOOK_TOKEN={shared_server.admin_token}\n"
    (data_directory / "casebook.env").write_text(settings)
    assert PRIVATE_URL in run_cli("ask", PRIVATE_ERROR).stdout
