"""Assembles every HTTP interface into one FastAPI app."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.concurrency import contextmanager_in_threadpool

from indexer.models.scope import UNRESTRICTED_SCOPE
from service.api import add_api_routes
from service.application import Application
from service.github.webhook import WebhookReceiver
from service.http.problems import add_error_handlers
from service.mcp.http import add_mcp_route
from service.server.middleware import add_access_control
from service.server.scheduler import MaintenanceScheduler
from service.slack import add_slack
from service.web import add_web_pages


def create_app(application: Application) -> FastAPI:
    """Return an app that serves `application` through the API, MCP, Slack, GitHub and the web pages."""
    # The first query loads the indexes and the model. Run one now, so that no request has that latency.
    application.preview_answer("error: warming up", UNRESTRICTED_SCOPE)

    @asynccontextmanager
    async def run_background_workers(_: FastAPI) -> AsyncIterator[None]:
        """Run the MCP session manager and the background workers for the lifespan of the app."""
        async with mcp_lifespan, AsyncExitStack() as exit_stack:
            for worker in background_workers:
                await exit_stack.enter_async_context(contextmanager_in_threadpool(worker))
            yield

    app = FastAPI(
        title="Casebook",
        summary="Paste an error, get the cited fix.",
        version=version("casebook"),
        lifespan=run_background_workers,
        # FastAPI's documentation pages load assets from a CDN, so `add_web_pages` serves /docs instead.
        docs_url=None,
        redoc_url=None,
        # Its OpenTelemetry records would include exception messages, which can quote a paste.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.application = application
    add_error_handlers(app)
    add_api_routes(app)

    @app.get(
        "/healthz",
        tags=["Operations"],
        operation_id="health_healthz_get",
        summary="Health",
        description="200 once Casebook can answer.",
    )
    async def check_liveness() -> dict[str, str]:
        """Return a constant status, which shows that the server has started."""
        return {"status": "ok"}

    mcp_lifespan = add_mcp_route(app, application)
    background_workers = (
        add_slack(app, application),
        WebhookReceiver(app, application).manage_lifespan(),
        MaintenanceScheduler(application).run_in_background(),
    )
    add_access_control(app)
    add_web_pages(app)
    return app
