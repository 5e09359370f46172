"""Middleware that measures and logs each request by route template, since a path may be a secret link."""

import logging
from http import HTTPMethod
from time import perf_counter

from fastapi.routing import iter_route_contexts
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.auth.authenticator import HEALTH_CHECK_PATHS, STATIC_PATH_PREFIX, Caller
from service.server.metrics import Metrics

# The status that nginx logs when the client disconnects before the response.
CLIENT_CLOSED_REQUEST_STATUS = 499

logger = logging.getLogger(__name__)


class MetricsMiddleware:
    """Records the count and latency of HTTP requests, and writes the access log."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._templates_by_route_id: dict[int, str | None] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # FastAPI builds its routes when they are first listed. The first call is the lifespan event at
        # start-up, so no request has that latency.
        if not self._templates_by_route_id:
            self._templates_by_route_id = {
                id(route.original_route): route.path for route in iter_route_contexts(scope["app"].routes)
            }
        if scope["type"] != "http" or scope["path"].startswith(STATIC_PATH_PREFIX):
            await self._app(scope, receive, send)
            return
        status = CLIENT_CLOSED_REQUEST_STATUS
        start_time = perf_counter()

        async def capture_status_and_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        self._metrics.requests_in_flight.inc()
        try:
            await self._app(scope, receive, capture_status_and_send)
        except Exception:
            status = 500
            raise
        finally:
            self._metrics.requests_in_flight.dec()
            self._record_request(scope, status, perf_counter() - start_time)

    def _record_request(self, scope: Scope, status: int, elapsed_seconds: float) -> None:
        """Record the `status` and `elapsed_seconds` of the request in `scope`, in the metrics and the log."""
        route = self._templates_by_route_id.get(id(scope.get("route"))) or "none"
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.request_count.labels(route, method, status).inc()
        self._metrics.request_seconds.labels(route).observe(elapsed_seconds)
        caller: Caller | None = scope.get("state", {}).get("caller")
        # The access log records who used the server, so it omits health checks and the local user.
        if route in HEALTH_CHECK_PATHS or (caller and caller.auth_method == "local"):
            return
        fields = {
            "method": method,
            "route": route,
            "status": status,
            "ms": round(elapsed_seconds * 1e3, 1),
            "caller": caller.principal.name
            if caller and caller.principal and caller.is_authenticated
            else None,
        }
        logger.info("request", extra={"fields": fields})
