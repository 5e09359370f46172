"""Authentication by loopback connection, bearer token and SSO header."""

import json
import os
import socket
import sys
from http.client import HTTPResponse

import pytest

from service.server.runner import build_server_config
from tests.support.access_corpus import ALL_SOURCES, PUBLIC_SOURCES, VAULT_ERROR
from tests.support.access_server import REMOTE_SSO_PROXY_SETTINGS
from tests.support.conversation_corpus import read_database_bytes
from tests.support.http_server import fetch_source_names, post_question

SOURCES_PATH = "/api/v1/sources"
NOBODY_UID = 65534


def fetch_source_names_over_socket(connection, http_version, header_lines):
    """Request the sources on `connection` with exactly `header_lines`, and return their names."""
    request_lines = [f"GET {SOURCES_PATH} HTTP/{http_version}", *header_lines]
    connection.sendall(("\r\n".join(request_lines) + "\r\n\r\n").encode())
    with HTTPResponse(connection) as response:
        response.begin()
        return [source["name"] for source in json.load(response)]


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "localhost", "LOCALHOST:80", "[::1]:8000"])
def test_loopback_client_reads_all_sources_by_default(default_server, host):
    client = default_server.create_client({"Host": host, "Origin": f"http://{host}"})
    assert fetch_source_names(client) == ALL_SOURCES


@pytest.mark.parametrize("host", ["rebound.example:8000", "localhost.rebound.example", "127.0.0.1.example"])
def test_dns_rebinding_request_is_rejected(default_server, host):
    client = default_server.create_client({"Host": host, "Origin": f"http://{host}"})
    assert client.get(SOURCES_PATH).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "cors"},
    ],
)
def test_cross_origin_get_and_post_are_rejected(default_server, headers):
    client = default_server.create_client(headers)
    assert client.get(SOURCES_PATH).status_code == 403
    assert client.post("/ask", data={"text": VAULT_ERROR}).status_code == 403


def test_cross_site_navigation_may_follow_a_link_but_not_submit_a_form(default_server):
    client = default_server.create_client({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert client.get("/").status_code == 200
    assert client.post("/ask", data={"text": VAULT_ERROR}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Forwarded-For": "127.0.0.1"},
        {"X-Forwarded-Proto": "https", "Host": "casebook.example"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Real-IP": "192.0.2.1"},
        {"Sec-Fetch-Site": "same-origin", "Referer": "https://casebook.example/"},
    ],
)
def test_request_with_proxy_headers_reads_only_public_sources(default_server, headers):
    assert fetch_source_names(default_server.create_client(headers)) == PUBLIC_SOURCES


@pytest.mark.parametrize(
    ("http_version", "header_lines", "expected_sources"),
    [
        # nginx 1.22: a bare `proxy_pass`, with `proxy_http_version 1.1`, and configured for WebSockets.
        ("1.0", ["Host: 127.0.0.1", "Connection: close", "Accept: */*"], PUBLIC_SOURCES),
        ("1.1", ["Host: 127.0.0.1", "Connection: close", "Accept: */*"], PUBLIC_SOURCES),
        ("1.1", ["Connection: upgrade", "Host: 127.0.0.1", "Accept: */*"], PUBLIC_SOURCES),
        # Direct clients: ApacheBench and Python's urllib.
        ("1.0", ["Host: 127.0.0.1", "Accept: */*"], ALL_SOURCES),
        ("1.1", ["Accept-Encoding: identity", "Host: 127.0.0.1", "Connection: close"], ALL_SOURCES),
    ],
)
def test_nginx_without_forwarding_headers_is_distinguished_from_a_direct_client(
    default_server, http_version, header_lines, expected_sources
):
    with socket.create_connection(("127.0.0.1", default_server.port)) as connection:
        assert fetch_source_names_over_socket(connection, http_version, header_lines) == expected_sources


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux reports the peer's user ID.")
@pytest.mark.parametrize(
    ("settings", "expected_sources"), [("", PUBLIC_SOURCES), ("CASEBOOK_TRUST_LOOPBACK=true", ALL_SOURCES)]
)
def test_another_os_user_is_trusted_only_with_trust_loopback(
    start_access_server, monkeypatch, settings, expected_sources
):
    server = start_access_server(settings)
    with socket.socket() as connection:
        if os.geteuid() == 0:
            os.fchown(connection.fileno(), NOBODY_UID, -1)
        else:
            monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        connection.connect(("127.0.0.1", server.port))
        assert fetch_source_names_over_socket(connection, "1.1", ["Host: 127.0.0.1"]) == expected_sources


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", ["CASEBOOK_PUBLIC_URL=https://casebook.example", "CASEBOOK_TRUSTED_PROXIES=10.0.0.0/8"]
)
def test_loopback_is_not_trusted_when_a_proxy_is_configured(start_access_server, settings):
    assert fetch_source_names(start_access_server(settings).client) == PUBLIC_SOURCES


@pytest.mark.slow
def test_loopback_is_not_trusted_when_bound_to_all_interfaces(start_access_server):
    server = start_access_server("CASEBOOK_TRUST_LOOPBACK=true")
    # This gives the authenticator the bind host. It opens no socket.
    build_server_config(server.app, "0.0.0.0", 0)
    assert fetch_source_names(server.client) == PUBLIC_SOURCES


@pytest.mark.slow
def test_token_creation_and_revocation_apply_immediately_and_end_loopback_trust(
    start_access_server, run_cli, data_directory
):
    server = start_access_server()
    assert fetch_source_names(server.create_client()) == ALL_SOURCES

    token = run_cli("token", "create", "ci", "--source", "team").stdout.strip()
    assert fetch_source_names(server.create_client(token=token)) == ["team"]
    assert fetch_source_names(server.create_client()) == PUBLIC_SOURCES
    assert token.removeprefix("cbk_").encode() not in read_database_bytes(data_directory)
    assert run_cli("token", "list").stdout.startswith("ci: reads team; created 20")
    assert fetch_source_names(server.create_client(token=token)) == ["team"]

    assert run_cli("token", "revoke", "ci").exit_code == 0
    assert server.create_client(token=token).get(SOURCES_PATH).status_code == 401
    assert fetch_source_names(server.create_client()) == PUBLIC_SOURCES
    assert json.loads(run_cli("token", "list", "--json").stdout)[0]["revoked"]


@pytest.mark.slow
def test_token_that_reuses_a_revoked_name_cannot_read_the_earlier_pastes(start_access_server):
    server = start_access_server()
    first_client = server.create_client(token=server.token_store.create_token("intern"))
    post_question(first_client, f"{VAULT_ERROR} narwhal")
    server.token_store.revoke_token("intern")
    second_client = server.create_client(token=server.token_store.create_token("intern"))
    assert "narwhal" not in second_client.get("/").text


@pytest.mark.slow
def test_sso_header_from_an_untrusted_peer_is_ignored(start_access_server):
    client = start_access_server(REMOTE_SSO_PROXY_SETTINGS).create_client({"X-Signed-In": "maintainer-a"})
    assert fetch_source_names(client) == PUBLIC_SOURCES


def test_repeated_sso_header_is_ignored(all_auth_server):
    # A proxy that appends to the header, without replacing it, forwards the client's value too.
    headers = [("Via", "1.1 proxy.example"), ("X-Signed-In", "maintainer-a"), ("X-Signed-In", "reporter-a")]
    assert fetch_source_names(all_auth_server.create_client(headers)) == PUBLIC_SOURCES


def test_sso_proxy_may_send_its_own_bearer_token(all_auth_server):
    client = all_auth_server.create_client({"X-Signed-In": "reporter-a"}, token="proxy-issued-token")
    assert fetch_source_names(client) == ALL_SOURCES
