"""Runs the app under Uvicorn, with graceful shutdown."""

import signal
import sys

import uvicorn
from fastapi import FastAPI

from service import runtime
from service.server.logs import configure_logging

# By default, Kubernetes sends SIGKILL 30 seconds after SIGTERM.
SHUTDOWN_TIMEOUT_SECONDS = 20


def build_server_config(app: FastAPI, host: str, port: int) -> uvicorn.Config:
    """Return the Uvicorn config that serves `app` on `host` and `port`, and give the authenticator `host`."""
    app.state.authenticator.bind_host = host
    return uvicorn.Config(
        app,
        host,
        port,
        # Uvicorn would replace the peer's IP address with a header value, but proxy trust depends on it.
        proxy_headers=False,
        # Uvicorn's access log contains full URLs, which may include secrets.
        access_log=False,
        log_config=None,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
    )


def run_server(app: FastAPI, host: str, port: int) -> None:
    """Serve `app` on `host` and `port` until SIGTERM or SIGINT.

    On either signal, stop accepting connections, finish the requests in progress and exit with status 0.
    """
    configure_logging()
    runtime.freeze_gc_heap()
    # Uvicorn raises the signal again after shutdown, and the default handler would skip closing the database.
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: sys.exit(0))
    server = uvicorn.Server(build_server_config(app, host, port))
    server.run()
    if not server.started:
        sys.exit(1)
