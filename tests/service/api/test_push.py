"""Pushing entries to a source, and deleting them."""

import re
from pathlib import Path

import pytest

from service.api import push
from tests.support.http_server import ASK_PATH, JSON_HEADERS
from tests.support.sample_sources import TONER_CASE, TONER_ERROR

API_DOCS_PATH = Path(__file__).parents[3] / "docs" / "api.md"
ENTRIES_PATH = "/api/v1/sources/helpdesk/entries"
DOCUMENT = {"key": "wiki/toner", "url": "https://wiki.example/toner", "text": TONER_CASE}
SPOOL_ERROR = "SpoolLockError: spool directory is locked by a stale worker"
THREAD = {
    "key": "4711",
    "url": "https://helpdesk.example/4711",
    "title": "Printing stops",
    "text": f"```\n{SPOOL_ERROR}\n```",
    "author": "reporter-a",
    "comments": [
        {"text": "Run `spool unlock`.", "author": "maintainer-a", "url": "https://helpdesk.example/4711#1"},
        {"text": "That fixed it, thanks!", "author": "reporter-a", "date": "2026-03-02"},
    ],
}


def fetch_pushed_titles(client):
    return [entry["title"] for entry in client.get("/api/v1/entries?source=helpdesk").json()["entries"]]


def fetch_first_match(client, text):
    return client.post(ASK_PATH, content=text).json()["matches"][0]


@pytest.mark.slow
def test_pushed_entries_are_searchable_after_a_sync_and_can_be_deleted(start_server, run_cli):
    client = start_server().client
    assert client.post(ENTRIES_PATH, json={"documents": [DOCUMENT], "threads": [THREAD]}).json()["added"] == 2
    assert run_cli("sync").exit_code == 0

    case_match = fetch_first_match(client, TONER_ERROR)
    assert (case_match["kind"], case_match["url"]) == ("case", DOCUMENT["url"])
    resolution = fetch_first_match(client, SPOOL_ERROR)["resolution"]
    assert resolution["status"] == "confirmed"
    assert resolution["steps"][0]["citation"]["url"] == "https://helpdesk.example/4711#1"

    assert client.delete(f"{ENTRIES_PATH}/wiki/toner").status_code == 204
    assert client.delete(f"{ENTRIES_PATH}/wiki/toner").status_code == 404
    assert fetch_pushed_titles(client) == ["Printing stops"]


@pytest.mark.slow
def test_pushing_a_document_again_removes_its_deleted_sections(start_server):
    client = start_server().client
    paper_section = "# Paper\nLoad the tray with plain paper.\n"
    ink_section = "# Ink\nShake the cartridge before use.\n"
    results = [
        client.post(ENTRIES_PATH, json={"documents": [DOCUMENT | {"text": text}]}).json()
        for text in (paper_section + ink_section, paper_section + ink_section, paper_section)
    ]
    assert [(result["added"], result["removed"]) for result in results] == [(2, 0), (0, 0), (0, 1)]
    assert fetch_pushed_titles(client) == ["Paper"]


@pytest.mark.parametrize(
    "invalid_fields",
    [
        {"text": ""},
        {"key": "4711"},
        {"key": "a#b"},
        {"url": "file:///srv/cases/toner.md"},
        {"url": "https://user:secret@wiki.example/"},
        {"text": f"---\nstatus: perhaps\n---\n{TONER_CASE}"},
    ],
)
def test_push_with_one_invalid_entry_stores_nothing(shared_server, invalid_fields):
    client = shared_server.admin_client
    body = {"threads": [THREAD], "documents": [DOCUMENT | invalid_fields]}
    assert client.post(ENTRIES_PATH, json=body).status_code == 422
    assert fetch_pushed_titles(client) == []


def test_push_cannot_modify_a_synced_source_or_create_a_source(shared_server):
    client = shared_server.admin_client
    original_sources = client.get("/api/v1/sources").json()
    body = {"threads": [THREAD]}
    assert client.post("/api/v1/sources/internal/entries", json=body).status_code == 409
    assert client.delete("/api/v1/sources/internal/entries/lease.md").status_code == 409
    assert client.post("/api/v1/sources/new/entries", json=body).status_code == 404
    assert client.get("/api/v1/sources").json() == original_sources


def test_push_and_delete_require_an_administrator(shared_server):
    assert shared_server.guest_client.post(ENTRIES_PATH, json={"threads": [THREAD]}).status_code == 403
    assert shared_server.guest_client.delete(f"{ENTRIES_PATH}/4711").status_code == 403


@pytest.mark.slow
def test_push_returns_retry_after_when_the_write_lock_times_out(start_server, monkeypatch):
    monkeypatch.setattr(push, "LOCK_TIMEOUT_SECONDS", 0.1)
    server = start_server()
    with server.knowledge_base.begin_write():
        response = server.client.post(ENTRIES_PATH, json={"threads": [THREAD]})
    assert response.status_code == 503
    assert "retry-after" in response.headers
    assert server.client.post(ENTRIES_PATH, json={"threads": [THREAD]}).json()["added"] == 1


@pytest.mark.slow
def test_push_example_in_the_docs_is_accepted(start_server):
    example = re.search(r"```json\n(.*?)```", API_DOCS_PATH.read_text(), re.DOTALL)[1]
    response = start_server().client.post(ENTRIES_PATH, content=example, headers=JSON_HEADERS)
    assert response.json() == {"added": 2, "changed": 0, "removed": 0}
