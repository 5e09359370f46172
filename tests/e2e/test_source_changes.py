"""A running server and the command line, in separate processes on one data directory."""

import subprocess

import pytest

from tests.support.http_server import fetch_match_urls
from tests.support.processes import CASEBOOK_COMMAND
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL, TONER_CASE, TONER_ERROR

pytestmark = pytest.mark.slow


def test_server_applies_source_changes_made_by_another_process(start_server, data_directory, tmp_path):
    client = start_server().client
    case_path = tmp_path / "toner.md"
    case_path.write_text(TONER_CASE)
    assert case_path.as_uri() not in fetch_match_urls(client, TONER_ERROR)
    assert PRIVATE_URL in fetch_match_urls(client, PRIVATE_ERROR)

    subprocess.check_output([*CASEBOOK_COMMAND, "--data", data_directory, "add", case_path])
    assert fetch_match_urls(client, TONER_ERROR)[0] == case_path.as_uri()

    subprocess.check_output([*CASEBOOK_COMMAND, "--data", data_directory, "remove", "internal"])
    assert PRIVATE_URL not in fetch_match_urls(client, PRIVATE_ERROR)
