"""A loopback JSON server, the base class of the fake services."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SHUTDOWN_POLL_INTERVAL_SECONDS = 0.01


@dataclass
class Request:
    """A received request. Header names are lowercase, and `body` is the parsed JSON or None."""

    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class FakeResponse:
    """A response to send. A `body` that is not bytes is encoded as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        json_server = self.server.json_server
        request = self._read_request()
        json_server.requests.append(request)
        self._write_response(json_server.intercept(request) or json_server.handle_request(request))

    do_POST = do_GET

    def log_message(self, *_):
        pass

    def _read_request(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Request(url.path, dict(parse_qsl(url.query)), headers, json.loads(body or "null"))

    def _write_response(self, response):
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {"Content-Length": len(body), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


class JsonServer:
    """A context manager that serves at `url` and records each request in `requests`.

    To inject a failure, set `intercept` to a function of the request. If it returns a response, that
    response is sent instead of the normal one.
    """

    def __init__(self):
        self.requests = []
        self.intercept = lambda request: None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler)
        self._server.json_server = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def handle_request(self, request):
        """Return the response to `request`. Subclasses override this."""
        return FakeResponse({"message": "Not Found"}, 404)

    def __enter__(self):
        threading.Thread(
            target=self._server.serve_forever, args=(SHUTDOWN_POLL_INTERVAL_SECONDS,), daemon=True
        ).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
