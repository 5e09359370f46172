"""Admission control: limits concurrent requests and body memory. Excess requests queue, then get HTTP 503."""

import asyncio
from collections import deque
from contextlib import ExitStack

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kb.paste import MAX_PASTE_BYTES
from service.http.body_limit import build_replay_receiver, exceeds_json_structure_limit, read_body
from service.http.problems import Overloaded
from service.http.request_origin import RequestOrigin

# Running plus queued requests, for each ConcurrencyLimiter.
MAX_PENDING_REQUESTS = 256
QUEUE_TIMEOUT_SECONDS = 10
_JSON_STRUCTURE_MESSAGE = (
    "A large JSON request must be UTF-8, with its bulk in a few strings. Send a log as `text`."
)


class WeightedSemaphore:
    """A semaphore with weighted acquisitions, granted in FIFO order so that large ones do not starve."""

    def __init__(self, capacity: int) -> None:
        self._available = capacity
        # Each waiting task has one event, which is set when the task should check again.
        self._waiters: deque[asyncio.Event] = deque()

    async def acquire_capacity(self, weight: int, exit_stack: ExitStack) -> None:
        """Acquire `weight` units, which are released when `exit_stack` closes.

        Raises Overloaded if they are not available within QUEUE_TIMEOUT_SECONDS.
        """
        if self._waiters or weight > self._available:
            await self._wait_for_capacity(weight)
        self._available -= weight
        exit_stack.callback(self._release_capacity, weight)

    async def _wait_for_capacity(self, weight: int) -> None:
        """Wait until this task is first in the queue and `weight` units are available."""
        waiter = asyncio.Event()
        self._waiters.append(waiter)
        try:
            async with asyncio.timeout(QUEUE_TIMEOUT_SECONDS):
                while self._waiters[0] is not waiter or weight > self._available:
                    waiter.clear()
                    await waiter.wait()
        except TimeoutError:
            raise Overloaded from None
        finally:
            self._waiters.remove(waiter)
            self._wake_first_waiter()

    def _release_capacity(self, weight: int) -> None:
        self._available += weight
        self._wake_first_waiter()

    def _wake_first_waiter(self) -> None:
        if self._waiters:
            self._waiters[0].set()


class ConcurrencyLimiter:
    """Limits the request count, worker threads and body memory of one class of callers.

    Each class has a separate limiter, so anonymous callers cannot starve authenticated users or webhooks.
    """

    def __init__(self, max_workers: int) -> None:
        self._request_count = 0
        self._worker_semaphore = WeightedSemaphore(max_workers)
        self._memory_semaphore = WeightedSemaphore(MAX_PASTE_BYTES)

    async def serve_request(
        self, app: ASGIApp, request_origin: RequestOrigin, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Read the whole body from `receive`, wait for a worker slot, then pass the request to `app`.

        Raises Overloaded if the queue is full or times out, and HTTPException if the body exceeds a limit.
        """
        if self._request_count >= MAX_PENDING_REQUESTS:
            raise Overloaded
        self._request_count += 1
        try:
            with ExitStack() as memory_reservation, ExitStack() as worker_slot:
                content_length = int(request_origin.get_header("content-length") or 0)
                body = await read_body(
                    receive,
                    content_length,
                    lambda byte_count: self._memory_semaphore.acquire_capacity(
                        byte_count, memory_reservation
                    ),
                )
                await self._worker_semaphore.acquire_capacity(1, worker_slot)
                # Administrators are exempt, because a push may have hundreds of threads with their comments.
                is_json = "json" in request_origin.get_header("content-type").lower()
                if is_json and not scope["state"]["caller"].is_admin and exceeds_json_structure_limit(body):
                    raise HTTPException(413, _JSON_STRUCTURE_MESSAGE)
                receive = build_replay_receiver(body, receive)
                del body

                async def release_worker_and_send(message: Message) -> None:
                    """Release the worker slot before sending `message`, so slow responses block nobody."""
                    worker_slot.close()
                    await send(message)

                await app(scope, receive, release_worker_and_send)
        finally:
            self._request_count -= 1
