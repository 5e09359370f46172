"""Graceful shutdown of `casebook serve`."""

import signal
import socket

import httpx2
import pytest

from tests.support.access_corpus import GLYPH_ERROR
from tests.support.http_server import ASK_PATH

pytestmark = pytest.mark.slow


def test_request_in_progress_is_answered_after_sigterm(server_process_and_client):
    process, client = server_process_and_client
    request_head = (
        f"POST {ASK_PATH} HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: {client.headers['Authorization']}\r\n"
        f"Expect: 100-continue\r\nContent-Length: {len(GLYPH_ERROR)}\r\n\r\n"
    )
    with (
        socket.create_connection(("127.0.0.1", client.base_url.port)) as connection,
        connection.makefile() as response,
    ):
        connection.sendall(request_head.encode())
        assert "100" in response.readline()
        process.send_signal(signal.SIGTERM)
        assert any("Waiting for connections" in line for line in process.stderr)
        with pytest.raises(httpx2.ConnectError):
            client.get("/readyz")
        connection.sendall(GLYPH_ERROR.encode())
        assert '"verdict"' in response.read()
    assert process.wait(30) == 0
