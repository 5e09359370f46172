"""Middleware that converts problem documents to HTML error pages for browsers."""

import asyncio
import json
from contextlib import aclosing, suppress
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.http.problems import PROBLEM_MEDIA_TYPE, build_error_response, is_page_request
from service.web.rendering import render_page
from service.web.widget import EMBED_PATH, EmbedSettings

# Limits on reading a rejected form to recover its text field, which precedes a possibly oversized file.
_MAX_RECOVERY_BYTES = 1 << 18
_RECOVERY_TIMEOUT_SECONDS = 2
# Text is recovered only after size, rate and load errors. After a 403 for a cross-site request, the text was
# written by another site and must not be put in the form.
_RECOVERABLE_STATUSES = (413, 429, 503)


class ErrorPageMiddleware:
    """Replaces problem documents with pages. As the outermost middleware, it covers errors before routing."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not is_page_request(scope):
            await self._app(scope, receive, send)
            return
        interceptor = _ProblemInterceptor(receive, send)
        try:
            await self._app(scope, interceptor.receive_message, interceptor.send_message)
        except Exception as error:
            if not interceptor.has_response_started:
                response = build_error_response(error)
                await response(scope, interceptor.receive_message, interceptor.send_message)
            # Re-raise so that the server logs the exception.
            raise
        finally:
            if interceptor.problem_headers is not None:
                await _send_error_page(
                    json.loads(interceptor.problem_body),
                    interceptor.problem_headers,
                    Request(scope, receive),
                    interceptor.was_body_read,
                    send,
                )


class _ProblemInterceptor:
    """Wraps the ASGI callables of one request. Buffers a problem document and forwards other responses."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self.problem_headers: Headers | None = None
        self.problem_body = b""
        self.was_body_read = False
        self.has_response_started = False

    async def receive_message(self) -> Message:
        """Return the next request message, and record that the app has started to read the body."""
        self.was_body_read = True
        return await self._receive()

    async def send_message(self, message: Message) -> None:
        """Buffer `message` if it is part of a problem document, otherwise send it to the client."""
        if message["type"] == "http.response.start":
            headers = Headers(raw=message["headers"])
            self.problem_headers = headers if headers.get("content-type") == PROBLEM_MEDIA_TYPE else None
        if self.problem_headers is None:
            self.has_response_started = True
            await self._send(message)
        else:
            self.problem_body += message.get("body", b"")


async def _send_error_page(
    problem: dict[str, Any], problem_headers: Headers, request: Request, was_body_read: bool, send: Send
) -> None:
    """Send `problem` as a page, keeping those `problem_headers`, such as Retry-After, that still apply.

    The page may restore the form's text from `request`, unless `was_body_read`.
    """
    can_recover_text = problem["status"] in _RECOVERABLE_STATUSES and not was_body_read
    input_text = await _recover_input_text(request) if can_recover_text else None
    response = _render_error_page(request.scope, problem, input_text)
    for name in set(problem_headers) - {"content-type", "content-length", *response.headers}:
        response.headers[name] = problem_headers[name]
    await response(request.scope, request.receive, send)


def _render_error_page(scope: Scope, problem: dict[str, Any], input_text: str | None) -> HTMLResponse:
    """Render `problem` and `input_text` in the widget if `scope` requests it, otherwise as a full page."""
    embed_settings: EmbedSettings = scope["app"].state.embed_settings
    if scope["path"] == EMBED_PATH and embed_settings.csp_overrides:
        return render_page(
            "embed.html",
            problem["status"],
            embed_settings.csp_overrides,
            error_message=problem["detail"],
            input_text=input_text or "",
            answer=None,
        )
    return render_page(
        "error.html", problem["status"], problem=problem, input_text=input_text, principal=None
    )


async def _recover_input_text(request: Request) -> str | None:
    """Return the `text` field of the multipart `request`, or None unless the body's prefix has all of it.

    The prefix is parsed directly, because form parsers require the complete body.
    """
    body_prefix = bytearray()
    with suppress(ClientDisconnect, TimeoutError):
        async with asyncio.timeout(_RECOVERY_TIMEOUT_SECONDS), aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                body_prefix += chunk
                if len(body_prefix) > _MAX_RECOVERY_BYTES:
                    break
    boundary, _, _ = body_prefix.partition(b"\r\n")
    _, _, after_field_header = body_prefix.partition(b'name="text"\r\n\r\n')
    text, closing_boundary, _ = after_field_header.partition(b"\r\n" + boundary)
    return text.decode(errors="replace") if closing_boundary else None
