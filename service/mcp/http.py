"""Serves MCP over streamable HTTP, with the same middleware and access tokens as the API."""

from contextlib import AbstractAsyncContextManager

from fastapi import FastAPI, Request, Response
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp, Receive, Scope, Send

from kb.paste import MAX_PASTE_BYTES
from service.application import Application
from service.auth.dependencies import PrincipalDep
from service.mcp.tools import create_mcp_server
from service.models.principal import Principal

MCP_PATH = "/mcp"


class _DelegatingResponse(Response):
    """Passes the request, with its body unread, to another ASGI app."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


def add_mcp_route(app: FastAPI, application: Application) -> AbstractAsyncContextManager[None]:
    """Add the MCP route for `application` to `app`. It works only inside the returned context manager."""
    server = create_mcp_server(application, _get_request_principal)
    server.streamable_http_app(
        # Without sessions, any replica can serve any request, and each request is authenticated separately.
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_PASTE_BYTES,
        # AccessMiddleware already checks Host and Origin for every route, against the configured host names.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @app.post(MCP_PATH, include_in_schema=False)
    async def handle_mcp_request(request: Request, principal: PrincipalDep) -> Response:
        """Store `principal` in `request` for the tools, and delegate the request to the MCP SDK."""
        request.state.mcp_principal = principal
        return _DelegatingResponse(server.session_manager.handle_request)

    return server.session_manager.run()


def _get_request_principal(context: Context) -> Principal:
    """Return the principal that `handle_mcp_request` stored in the HTTP request of `context`."""
    request = context.request_context.request
    assert isinstance(request, Request)
    principal: Principal = request.state.mcp_principal
    return principal
