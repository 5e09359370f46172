"""The web interface: server-rendered pages that work without JavaScript."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from indexer.settings import read_settings
from service.application import Application
from service.web import answers, api_page, ask, browse, corrections, dashboard, widget
from service.web.error_pages import ErrorPageMiddleware


def add_web_pages(app: FastAPI) -> None:
    """Add the page routes, static files and error pages to `app`.

    Call this after adding all other middleware, so that their errors are also rendered as pages.
    """
    application: Application = app.state.application
    app.state.embed_settings = read_settings(widget.EmbedSettings, application.data_directory)
    for module in (ask, answers, browse, dashboard, corrections, widget, api_page):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", StaticFiles(packages=[("service.web", "static")]))
    app.add_middleware(ErrorPageMiddleware)
