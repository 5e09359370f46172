"""Queueing and load shedding."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import pytest

from kb.paste import MAX_PASTE_BYTES
from service.server import admission, middleware
from tests.support.access_corpus import GLYPH_ERROR
from tests.support.http_server import post_question, send_headers_without_body


@pytest.mark.slow
def test_large_bodies_are_admitted_one_at_a_time_without_blocking_small_ones(default_server, monkeypatch):
    monkeypatch.setattr(admission, "QUEUE_TIMEOUT_SECONDS", 0.3)
    with send_headers_without_body(default_server, MAX_PASTE_BYTES) as first_status_codes:
        assert next(first_status_codes) == 100
        with send_headers_without_body(default_server, MAX_PASTE_BYTES) as second_status_codes:
            assert next(second_status_codes) == 503
        assert post_question(default_server.client, GLYPH_ERROR).status_code == 200
        monkeypatch.undo()
    with send_headers_without_body(default_server, MAX_PASTE_BYTES) as third_status_codes:
        assert next(third_status_codes) == 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit_name", "limit_value"), [("MAX_PENDING_REQUESTS", 1), ("QUEUE_TIMEOUT_SECONDS", 0.1)]
)
def test_anonymous_overload_is_shed_while_authenticated_requests_succeed(
    start_access_server, monkeypatch, limit_name, limit_value
):
    monkeypatch.setattr(middleware, "MAX_ANONYMOUS_WORKERS", 1)
    monkeypatch.setattr(admission, limit_name, limit_value)
    server = start_access_server()
    release_event = threading.Event()
    server.app.add_api_route("/slow", lambda: release_event.wait(30))

    with ThreadPoolExecutor(6) as pool:
        futures = as_completed([pool.submit(server.create_anonymous_client().get, "/slow") for _ in range(6)])
        shed_responses = [next(futures).result() for _ in range(5)]
        authenticated_response = post_question(server.client, GLYPH_ERROR)
        readiness_response = server.create_anonymous_client().get("/readyz")
        release_event.set()
        admitted_response = next(futures).result()

    for response in shed_responses:
        assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    assert authenticated_response.status_code == 200
    assert readiness_response.status_code == 200
    assert admitted_response.status_code == 200
    assert post_question(server.create_anonymous_client(), GLYPH_ERROR).status_code == 200


def test_weighted_semaphore_grants_capacity_in_fifo_order():
    semaphore = admission.WeightedSemaphore(10)
    granted_weights = []

    async def use_capacity(weight):
        with ExitStack() as exit_stack:
            await semaphore.acquire_capacity(weight, exit_stack)
            granted_weights.append(weight)
            await asyncio.sleep(0)

    async def run_tasks():
        await asyncio.gather(*map(use_capacity, (6, 10, 1, 2)))

    asyncio.run(run_tasks())
    assert granted_weights == [6, 10, 1, 2]
