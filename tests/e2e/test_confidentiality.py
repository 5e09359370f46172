"""No interface discloses a source outside the caller's scope, or another caller's paste."""

import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from service.models.principal import LOCAL_PRINCIPAL
from tests.support.access_corpus import (
    ALL_ERRORS,
    GLYPH_ERROR,
    QUOTA_ERROR,
    SECRET_SOURCE,
    SECRET_VERSION,
    TRACKER_URL,
    TRAY_ERROR,
    VAULT_ERROR,
)
from tests.support.http_server import ASK_PATH, fetch_source_names, post_question

RESTRICTED_ROLES = ("anonymous", "scoped token")
ANSWER_PATH_PREFIXES = ("/a", "/answers", "/api/v1/answers")


def fetch_pages(client, *paths):
    return [client.get(path).text for path in paths]


def fetch_entry_ids(client):
    return [entry["id"] for entry in client.get("/api/v1/entries").json()["entries"]]


def fetch_answers(client, _admin_client):
    return [post_question(client, error, limit=50).text for error in ALL_ERRORS]


def fetch_duplicates(client, _admin_client):
    matches = post_question(client, QUOTA_ERROR, limit=50).json()["matches"]
    return [str(match["duplicates"]) for match in matches]


def fetch_release_notes(client, _admin_client):
    matches = post_question(client, TRAY_ERROR, limit=50).json()["matches"]
    return [str(match["notes"]) for match in matches]


def fetch_follow_ups(client, _admin_client):
    conversation_id = post_question(client, QUOTA_ERROR).json()["conversation"]
    messages = ("why?", "that didn't work", "not my problem", "what else?")
    return [post_question(client, message, conversation=conversation_id).text for message in messages]


def fetch_batch_answers(client, _admin_client):
    questions = [{"text": error} for error in ALL_ERRORS]
    return [client.post(f"{ASK_PATH}/batch", json={"questions": questions}).text]


def fetch_answer_pages(client, _admin_client):
    return [
        client.post(path, data={"text": error}, follow_redirects=True).text
        for error in ALL_ERRORS
        for path in ("/ask", "/embed")
    ]


def fetch_example_pastes(client, _admin_client):
    # Only the secret source has VAULT_ERROR, so showing it as an example is a disclosure.
    examples_html = client.get("/").text.partition("Your recent")[0]
    return [examples_html.replace(VAULT_ERROR, SECRET_SOURCE)]


def fetch_listings(client, _admin_client):
    return fetch_pages(client, "/entries", "/sources", "/api/v1/entries", "/api/v1/sources", "/metrics")


def fetch_entries_by_id(client, admin_client):
    entry_ids = fetch_entry_ids(admin_client)
    paths = [f"{prefix}/entries/{entry_id}" for entry_id in entry_ids for prefix in ("", "/api/v1")]
    return fetch_pages(client, *paths)


def fetch_entry_by_url(client, _admin_client):
    return fetch_pages(client, f"/api/v1/entries?url={TRACKER_URL}/issues/3")


def fetch_filtered_results(client, _admin_client):
    # A response may repeat the source name from the request, so only an entry's title is a disclosure.
    form = {"text": VAULT_ERROR, "source": SECRET_SOURCE}
    bodies = [
        *fetch_pages(client, f"/entries?source={SECRET_SOURCE}", f"/api/v1/entries?source={SECRET_SOURCE}"),
        post_question(client, VAULT_ERROR, filters={"sources": [SECRET_SOURCE]}).text,
        client.post("/ask", data=form, follow_redirects=True).text,
    ]
    return [SECRET_SOURCE for body in bodies if f"{SECRET_SOURCE} vault" in body]


def fetch_shared_answers(client, admin_client):
    answer_ids = [post_question(admin_client, error, limit=50).json()["id"] for error in ALL_ERRORS]
    paths = [f"{prefix}/{answer_id}" for answer_id in answer_ids for prefix in ANSWER_PATH_PREFIXES]
    return fetch_pages(client, *paths)


def fetch_mcp_results(client, admin_client):
    mcp_url = str(client.base_url.join("/mcp"))
    tool_calls = [
        *(("look_up", {"text": error}) for error in ALL_ERRORS),
        ("list_sources", {}),
        *(("read_entry", {"id_or_url": entry_id}) for entry_id in fetch_entry_ids(admin_client)),
    ]

    async def call_tools():
        async with (
            httpx2.AsyncClient(headers=client.headers, trust_env=False) as http_client,
            Client(streamable_http_client(mcp_url, http_client=http_client)) as mcp_client,
        ):
            return [(await mcp_client.call_tool(*tool_call)).model_dump_json() for tool_call in tool_calls]

    return asyncio.run(call_tools())


# Each function returns the texts that `client` receives. `admin_client` supplies the IDs to request.
FETCH_FUNCTIONS = (
    fetch_answers,
    fetch_duplicates,
    fetch_release_notes,
    fetch_follow_ups,
    fetch_batch_answers,
    fetch_answer_pages,
    fetch_example_pastes,
    fetch_listings,
    fetch_entries_by_id,
    fetch_entry_by_url,
    fetch_filtered_results,
    fetch_shared_answers,
    fetch_mcp_results,
)


@pytest.mark.slow
@pytest.mark.parametrize("fetch_texts", FETCH_FUNCTIONS)
def test_private_source_is_visible_only_to_callers_with_access(clients_by_role, fetch_texts):
    def is_secret_visible(role):
        text = " ".join(fetch_texts(clients_by_role[role], clients_by_role["admin token"])).lower()
        return SECRET_SOURCE in text or SECRET_VERSION in text

    assert is_secret_visible("reader token")
    assert [role for role in RESTRICTED_ROLES if is_secret_visible(role)] == []


def test_scoped_token_reads_the_private_sources_in_its_scope(clients_by_role):
    assert fetch_source_names(clients_by_role["scoped token"]) == ["tracker", "team"]


def test_internal_notice_is_hidden_from_anonymous_callers(all_auth_server, clients_by_role):
    error = "PlotterError: no pen"
    corrections = all_auth_server.application.corrections
    corrections.pin_notice(error, "Rack nine is down.", LOCAL_PRINCIPAL, internal=True)
    assert "Rack nine" not in post_question(clients_by_role["anonymous"], error).text
    assert "Rack nine" in post_question(clients_by_role["scoped token"], error).text


@pytest.mark.parametrize("owner_role", ["anonymous", "reader token", "sso reader"])
def test_paste_is_visible_only_to_its_owner_and_administrators(all_auth_server, clients_by_role, owner_role):
    owner_client = clients_by_role[owner_role]
    marker = f"narwhal{owner_role.replace(' ', '')}"
    answer = post_question(owner_client, f"{GLYPH_ERROR} for {marker}").json()
    conversation_id = answer["conversation"]
    paths = ["/", "/curate", *(f"{prefix}/{answer['id']}" for prefix in ANSWER_PATH_PREFIXES)]

    def is_paste_visible(client):
        return marker in " ".join(fetch_pages(client, *paths))

    assert is_paste_visible(owner_client)
    assert is_paste_visible(clients_by_role["admin token"])
    for other_client in (all_auth_server.create_anonymous_client(), clients_by_role["reader cookie"]):
        assert not is_paste_visible(other_client)
        assert post_question(other_client, "why?", conversation=conversation_id).status_code == 404
        assert other_client.delete(f"/api/v1/conversations/{conversation_id}").status_code == 404
    assert post_question(owner_client, "why?", conversation=conversation_id).status_code == 200


def test_api_response_forbids_caching(clients_by_role):
    assert clients_by_role["reader token"].get("/api/v1/entries").headers["Cache-Control"] == "no-store"


def test_request_cannot_make_the_server_read_a_local_file(clients_by_role, tmp_path):
    file_path = tmp_path / "notes.md"
    file_path.write_text("# Narwhal\n\nThe narwhal is not indexed.")
    client = clients_by_role["admin token"]
    for location in (str(file_path), file_path.as_uri()):
        assert "not indexed" not in post_question(client, location).text
        assert client.get("/api/v1/entries", params={"url": location}).status_code == 404
        assert client.post("/api/v1/sources", json={"location": location}).status_code == 405
