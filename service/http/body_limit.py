"""Reads a whole request body before the route runs, enforcing size limits and timeouts."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from itertools import islice

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from kb.paste import MAX_PASTE_BYTES

# A larger body must reserve memory before it is read, and is subject to the JSON structure limit.
LARGE_BODY_BYTES_THRESHOLD = 256 << 10
# The timeout for each chunk of the body.
IDLE_TIMEOUT_SECONDS = 15
# The timeout for the whole body.
BODY_TIMEOUT_SECONDS = 120
# Strings beyond this count are treated as structure.
MAX_JSON_STRINGS = 50_000

_BODY_TOO_LARGE_MESSAGE = (
    f"The request is over {MAX_PASTE_BYTES >> 20} MiB. Send the part of the log around the failure."
)
_JSON_STRING_PATTERN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


async def read_body(
    receive: Receive, content_length: int, reserve_memory: Callable[[int], Awaitable[None]]
) -> bytes:
    """Return the whole body from `receive`. Raises HTTP 413 if it is too large, and 408 on a timeout.

    `content_length` is the declared length, or 0 if there is none. `reserve_memory` is awaited once, with a
    byte count, if the body exceeds LARGE_BODY_BYTES_THRESHOLD.
    """
    if content_length > MAX_PASTE_BYTES:
        raise HTTPException(413, _BODY_TOO_LARGE_MESSAGE)
    is_memory_reserved = content_length > LARGE_BODY_BYTES_THRESHOLD
    if is_memory_reserved:
        await reserve_memory(content_length)
    loop = asyncio.get_running_loop()
    deadline = loop.time() + BODY_TIMEOUT_SECONDS
    # Use one buffer, because a list of one-byte chunks would need many times the body's size.
    body = bytearray()
    while True:
        try:
            async with asyncio.timeout_at(min(deadline, loop.time() + IDLE_TIMEOUT_SECONDS)):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "The request came too slowly.", {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        if len(body) > MAX_PASTE_BYTES:
            raise HTTPException(413, _BODY_TOO_LARGE_MESSAGE)
        if not message.get("more_body"):
            return bytes(body)
        if len(body) > LARGE_BODY_BYTES_THRESHOLD and not is_memory_reserved:
            is_memory_reserved = True
            await reserve_memory(MAX_PASTE_BYTES)


def exceeds_json_structure_limit(body: bytes) -> bool:
    """Return whether parsing `body` as JSON could use far more memory than its size.

    Structure such as `[],` grows twentyfold when parsed, whereas a log in a string does not, so the limit
    applies to the bytes outside strings.
    """
    if len(body) <= LARGE_BODY_BYTES_THRESHOLD:
        return False
    # A NUL in the first four bytes makes the parser decode UTF-16 or UTF-32, which the pattern cannot scan.
    if 0 in body[:4]:
        return True
    string_matches = islice(_JSON_STRING_PATTERN.finditer(body), MAX_JSON_STRINGS)
    string_byte_count = sum(match.end() - match.start() for match in string_matches)
    return len(body) - string_byte_count > LARGE_BODY_BYTES_THRESHOLD


def build_replay_receiver(body: bytes, receive: Receive) -> Receive:
    """Return an ASGI receive callable that delivers `body` once, then delegates to `receive`."""
    pending_messages: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_message() -> Message:
        return pending_messages.pop() if pending_messages else await receive()

    return receive_message
