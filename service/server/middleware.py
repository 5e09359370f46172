"""Middleware that applies authentication, rate limits and admission control before a route runs."""

from contextlib import suppress

from fastapi import FastAPI
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from indexer.settings import read_settings
from service.application import Application
from service.auth.authenticator import (
    HEALTH_CHECK_PATHS,
    STATIC_PATH_PREFIX,
    VISITOR_COOKIE,
    Authenticator,
    Caller,
)
from service.auth.cache import AuthCache
from service.auth.tokens import TokenStore
from service.http.cookies import build_cookie_header
from service.http.problems import EXPECTED_ERRORS, Unauthenticated
from service.http.rate_limit import RateLimiter
from service.http.request_origin import RequestOrigin
from service.http.settings import AccessSettings
from service.server import routes
from service.server.admission import ConcurrencyLimiter
from service.server.metrics import Metrics
from service.server.metrics_middleware import MetricsMiddleware
from service.web import sign_in

# These limits sum to 40, the size of the thread pool that FastAPI runs routes on.
MAX_AUTHENTICATED_WORKERS = 24
MAX_ANONYMOUS_WORKERS = 8
MAX_EXEMPT_WORKERS = 8
# Added unless the route sets them. `no-store` stops a shared cache from serving one caller's data to another.
_DEFAULT_HEADERS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))


def add_access_control(app: FastAPI) -> None:
    """Add authentication, request limits, metrics and request logging to `app`.

    The application must already be stored in `app.state`.
    """
    application: Application = app.state.application
    settings = read_settings(AccessSettings, application.data_directory)
    token_store = TokenStore(application.pipeline.activity_database)
    app.state.authenticator = Authenticator(AuthCache(application, token_store), settings)
    app.state.metrics = Metrics(application)
    app.include_router(sign_in.router)
    app.include_router(routes.router)
    app.add_exception_handler(Unauthenticated, sign_in.handle_access_error)
    app.add_middleware(AccessMiddleware, app.state.authenticator)
    app.add_middleware(MetricsMiddleware, app.state.metrics)


class AccessMiddleware:
    """Authenticates, rate-limits and admits each request, and stores its Caller in the request state."""

    def __init__(self, app: ASGIApp, authenticator: Authenticator) -> None:
        self._app = app
        self._authenticator = authenticator
        self._principal_rate_limiter = RateLimiter(authenticator.settings.rate_limit)
        self._ip_rate_limiter = RateLimiter(authenticator.settings.anonymous_rate_limit)
        self._authenticated_limiter = ConcurrencyLimiter(MAX_AUTHENTICATED_WORKERS)
        self._unauthenticated_limiters = {
            "anonymous": ConcurrencyLimiter(MAX_ANONYMOUS_WORKERS),
            "exempt": ConcurrencyLimiter(MAX_EXEMPT_WORKERS),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_unrestricted_path(scope["path"]):
            await self._app(scope, receive, send)
            return
        request_origin = RequestOrigin(scope, self._authenticator.settings)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_response_headers(message, caller, request_origin)
            await send(message)

        try:
            caller = await self._authenticate_with_rate_limit(scope["path"], request_origin)
            scope.setdefault("state", {})["caller"] = caller
            limiter = self._unauthenticated_limiters.get(caller.auth_method, self._authenticated_limiter)
            with suppress(ClientDisconnect):
                await limiter.serve_request(self._app, request_origin, scope, receive, send_with_headers)
        except EXPECTED_ERRORS as error:
            response = await sign_in.handle_access_error(Request(scope), error)
            await response(scope, receive, send)

    async def _authenticate_with_rate_limit(self, path: str, request_origin: RequestOrigin) -> Caller:
        """Return the caller of the request for `path`, and count the request against its rate limit.

        Requests without valid credentials count against the client IP address of `request_origin`. The local
        user has no rate limit.
        """
        try:
            caller = await self._authenticator.authenticate_request(path, request_origin)
        except Unauthenticated:
            self._ip_rate_limiter.count_request(request_origin.client_ip)
            raise
        if caller.auth_method == "exempt":
            # Behind an untrusted proxy all clients have the same IP address. A separate count for each path
            # stops anonymous callers from exhausting the limit of the webhooks.
            self._ip_rate_limiter.count_request(request_origin.client_ip + path)
        elif not (caller.is_authenticated and caller.principal):
            self._ip_rate_limiter.count_request(request_origin.client_ip)
        elif caller.auth_method != "local":
            self._principal_rate_limiter.count_request(caller.principal.name)
        return caller


def _add_response_headers(message: Message, caller: Caller, request_origin: RequestOrigin) -> None:
    """Add the missing default headers to `message`, and the visitor cookie if `caller` is a new visitor."""
    headers = list(message.get("headers", ()))
    header_names = {name for name, _ in headers}
    headers += [(name, value) for name, value in _DEFAULT_HEADERS if name not in header_names]
    if caller.new_visitor_id:
        cookie_header = build_cookie_header(VISITOR_COOKIE, caller.new_visitor_id, request_origin)
        headers.append((b"set-cookie", cookie_header.encode()))
    message["headers"] = headers


def _is_unrestricted_path(path: str) -> bool:
    """Return whether `path` is a health check or a static file, which bypass AccessMiddleware."""
    return path in HEALTH_CHECK_PATHS or path.startswith(STATIC_PATH_PREFIX)
