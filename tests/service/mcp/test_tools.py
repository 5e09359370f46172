"""The MCP tools, called over HTTP."""

import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.http_server import MCP_HEADERS, build_bearer_headers
from tests.support.sample_sources import PRIVATE_ERROR, PRIVATE_URL, PUBLIC_ERROR, PUBLIC_URL


class McpClient:
    """A synchronous MCP client that opens a new session for each call. `mode` selects the handshake."""

    def __init__(self, server_url, token, mode="auto"):
        self._url = f"{server_url}/mcp"
        self._headers = build_bearer_headers(token)
        self._mode = mode

    def list_tools(self):
        return asyncio.run(self._run_in_session(lambda session: session.list_tools())).tools

    def call_tool(self, name, **arguments):
        return asyncio.run(self._run_in_session(lambda session: session.call_tool(name, arguments)))

    async def _run_in_session(self, send_request):
        async with (
            httpx2.AsyncClient(headers=self._headers, timeout=60, trust_env=False) as http_client,
            Client(streamable_http_client(self._url, http_client=http_client), mode=self._mode) as session,
        ):
            return await send_request(session)


@pytest.fixture
def guest_client(shared_server):
    return McpClient(shared_server.url, shared_server.guest_token)


def test_tools_are_annotated_read_only_and_have_output_schemas(guest_client):
    tools = guest_client.list_tools()
    assert [tool.name for tool in tools] == ["look_up", "read_entry", "list_sources"]
    assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_tools_apply_the_scope_of_the_token(shared_server, mode):
    for token, has_access in ((shared_server.admin_token, True), (shared_server.guest_token, False)):
        client = McpClient(shared_server.url, token, mode)
        answer = client.call_tool("look_up", text=PRIVATE_ERROR).structured_content
        assert (PRIVATE_URL in str(answer)) == has_access
        assert client.call_tool("read_entry", id_or_url=PRIVATE_URL).is_error != has_access
        assert ("internal" in str(client.call_tool("list_sources").structured_content)) == has_access


def test_match_can_be_read_and_followed_up(guest_client):
    answer = guest_client.call_tool("look_up", text=PUBLIC_ERROR).structured_content
    entry = guest_client.call_tool("read_entry", id_or_url=answer["matches"][0]["id"]).structured_content
    assert entry["url"] == PUBLIC_URL
    assert "NEFF" in entry["text"]
    follow_up = guest_client.call_tool(
        "look_up", text="that didn't work", conversation=answer["conversation"]
    )
    assert follow_up.structured_content["reply"]


def test_empty_paste_returns_a_tool_error_with_the_reason(guest_client):
    result = guest_client.call_tool("look_up", text=" ")
    assert result.is_error
    assert "The paste is empty" in result.content[0].text


@pytest.mark.slow
def test_invalid_token_origin_and_host_are_rejected(start_server):
    client = start_server().create_client(MCP_HEADERS)

    def fetch_ping_status(headers):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return client.post("/mcp", json=ping, headers=headers).status_code

    assert fetch_ping_status({}) == 200
    assert fetch_ping_status(build_bearer_headers("invalid")) == 401
    assert fetch_ping_status({"Origin": "https://other.example"}) == 403
    assert fetch_ping_status({"Host": "other.example"}) == 403
