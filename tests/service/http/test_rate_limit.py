"""Request rate limits for tokens and anonymous callers."""

import time

import pytest

from service.http import rate_limit
from tests.support.access_corpus import GLYPH_ERROR
from tests.support.http_server import post_question


def collect_status_codes(client, request_count):
    return [post_question(client, GLYPH_ERROR).status_code for _ in range(request_count)]


@pytest.mark.slow
def test_rate_limit_applies_to_each_caller_separately_for_one_minute(start_access_server, monkeypatch):
    server = start_access_server(
        "CASEBOOK_RATE_LIMIT=3\nCASEBOOK_ANONYMOUS_RATE_LIMIT=2\nCASEBOOK_TRUST_LOOPBACK=true"
    )
    limited_client = server.create_client(token=server.token_store.create_token("limited"))
    other_client = server.create_client(token=server.token_store.create_token("other"))

    assert collect_status_codes(limited_client, 4) == [200, 200, 200, 429]
    assert 0 < int(post_question(limited_client, GLYPH_ERROR).headers["Retry-After"]) <= 60
    # Failed authentication counts against the anonymous limit of the client's IP address.
    assert collect_status_codes(server.create_client(token="invalid"), 3) == [401, 401, 429]
    assert collect_status_codes(server.create_anonymous_client(), 1) == [429]
    assert collect_status_codes(other_client, 1) == [200]
    assert collect_status_codes(server.client, 5) == [200] * 5

    monkeypatch.setattr(rate_limit, "monotonic", lambda: time.monotonic() + 60)
    assert collect_status_codes(limited_client, 1) == [200]
