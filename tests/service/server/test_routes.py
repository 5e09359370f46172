"""The metrics, liveness and readiness routes."""

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from tests.support.access_corpus import GLYPH_ERROR
from tests.support.http_server import ASK_PATH, post_question

pytestmark = pytest.mark.slow


def raise_connection_error(_connection):
    raise OperationalError(None, None, OSError("db.internal.example is unreachable"))


def test_metrics_count_requests_entries_and_questions(start_access_server):
    client = start_access_server().client
    post_question(client, GLYPH_ERROR)
    post_question(client, "")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["casebook_requests_total", "POST", ASK_PATH, "422"] == 1
    assert samples["casebook_request_seconds_count", ASK_PATH] == 2
    assert samples["casebook_entries", "case"] == 3
    assert sum(value for (name, *_), value in samples.items() if name == "casebook_questions_last_hour") == 1


def test_database_outage_fails_readiness_and_requests_but_not_liveness(start_access_server):
    server = start_access_server()
    client = server.create_client(token=server.token_store.create_token("ci"))
    engines = (server.knowledge_base.store.engine, server.activity_database.engine)

    for engine in engines:
        event.listen(engine, "engine_connect", raise_connection_error)
    liveness_response = client.get("/healthz")
    readiness_response = client.get("/readyz")
    api_response = client.get("/api/v1/sources")
    for engine in engines:
        event.remove(engine, "engine_connect", raise_connection_error)

    assert liveness_response.status_code == 200
    assert readiness_response.status_code == 503
    assert api_response.status_code == 503
    assert "Retry-After" in api_response.headers
    assert "db.internal" not in api_response.text
    assert client.get("/readyz").status_code == 200
    assert client.get("/api/v1/sources").status_code == 200
