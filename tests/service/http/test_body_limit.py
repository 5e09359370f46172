"""Limits on the size, duration and structure of a request body."""

import pytest

from kb.paste import MAX_PASTE_BYTES
from kb.paste.excerpt import MAX_PASTE_LINES
from service.http import body_limit
from tests.support.access_corpus import GLYPH_ERROR
from tests.support.http_server import (
    ASK_PATH,
    JSON_HEADERS,
    MCP_HEADERS,
    post_question,
    send_headers_without_body,
)


def test_oversized_content_length_is_rejected_before_the_body_is_read(default_server):
    with send_headers_without_body(default_server, MAX_PASTE_BYTES + 1) as status_codes:
        assert next(status_codes) == 413


def test_chunked_body_is_rejected_at_the_size_limit(default_server):
    response = default_server.client.post(ASK_PATH, content=(b"x" * 2**20 for _ in range(33)))
    assert response.status_code == 413
    assert "32 MiB" in response.json()["detail"]


@pytest.mark.parametrize("line_ending", ["\n", "\r"])
def test_paste_with_too_many_lines_is_rejected(default_server, line_ending):
    response = default_server.client.post(ASK_PATH, content=f"y{line_ending}" * (MAX_PASTE_LINES + 1))
    assert response.status_code == 422
    assert "2,000,000 lines" in response.json()["detail"]


def test_stalled_body_times_out(default_server, monkeypatch):
    monkeypatch.setattr(body_limit, "IDLE_TIMEOUT_SECONDS", 0.05)
    with send_headers_without_body(default_server, 10) as status_codes:
        assert list(status_codes) == [100, 408]


def test_json_structure_limit_rejects_many_arrays_but_not_a_long_json_log(default_server):
    client = default_server.create_anonymous_client()
    assert client.post(f"{ASK_PATH}/batch", json={"questions": [[]] * 200_000}).status_code == 413
    log = '{"step": [1, 2, 3], "path": "C:\\\\"}\n' * 20_000 + GLYPH_ERROR
    assert post_question(client, log).status_code == 200
    assert client.post(ASK_PATH, content=log).status_code == 200


@pytest.mark.parametrize("path", [ASK_PATH, f"{ASK_PATH}/batch", "/api/v1/feedback", "/mcp"])
def test_deeply_nested_json_is_rejected(default_server, path):
    client = default_server.create_anonymous_client()
    response = client.post(path, content="[" * 100_000 + "]" * 100_000, headers=JSON_HEADERS | MCP_HEADERS)
    assert response.status_code in (400, 422)
