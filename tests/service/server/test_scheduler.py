"""The server's periodic sync and maintenance."""

import time

import pytest

from kb.errors import CasebookError
from service.server import scheduler
from tests.support.http_server import fetch_match_urls
from tests.support.sample_sources import PRIVATE_ERROR, TONER_CASE, TONER_ERROR
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

SECONDS_PER_DAY = 86_400


def test_periodic_sync_continues_after_a_failure(start_server, run_cli, tmp_path, caplog):
    case_path = tmp_path / "toner.md"
    case_path.write_text(TONER_CASE)
    run_cli("add", case_path)
    for source_name in ("neuron", "internal"):
        run_cli("remove", source_name)
    case_path.unlink()

    client = start_server(sync_minutes=0.005).client
    wait_until(lambda: "The sync of toner" in caplog.text, "the failed sync is logged")
    assert fetch_match_urls(client, TONER_ERROR) == [case_path.as_uri()]

    new_url = "https://wiki.example/toner"
    case_path.write_text(f"---\nurl: {new_url}\n---\n{TONER_CASE}")
    wait_until(lambda: fetch_match_urls(client, TONER_ERROR) == [new_url], "the changed case is synced")


def test_invalid_sync_interval_error_names_the_setting(start_server):
    with pytest.raises(CasebookError, match="CASEBOOK_SYNC_MINUTES"):
        start_server(sync_minutes="hourly")


def test_idle_server_erases_an_expired_paste(start_server, data_directory, monkeypatch):
    def is_paste_stored():
        return any(b"narwhal" in path.read_bytes() for path in data_directory.glob("desk/casebook.db*"))

    monkeypatch.setattr(scheduler, "MAINTENANCE_INTERVAL_SECONDS", 0.05)
    fetch_match_urls(start_server(sync_minutes=0).client, f"job narwhal: {PRIVATE_ERROR}")
    assert is_paste_stored()
    time_after_expiry = time.time() + 31 * SECONDS_PER_DAY
    monkeypatch.setattr(time, "time", lambda: time_after_expiry)
    wait_until(lambda: not is_paste_stored(), "the expired paste is erased")
