"""Runs a Casebook server in the test process, and sends requests to it."""

import socket
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import httpx2

from indexer.knowledge_base import KnowledgeBase
from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.auth.tokens import TokenStore
from service.server.app import create_app

ASK_PATH = "/api/v1/ask"
JSON_HEADERS = {"Content-Type": "application/json"}
MCP_HEADERS = {"Accept": "application/json, text/event-stream"}
# A loopback request with a proxy header is not trusted as the local user's.
PROXY_HEADERS = {"Via": "1.1 proxy.example"}


class RunningServer:
    """A server on a loopback port. `client` sends no credentials, so by default it is the local user."""

    def __init__(self, app, url, exit_stack):
        self.app = app
        self.url = url
        self.port = urlsplit(url).port
        self.application = app.state.application
        self.knowledge_base = self.application.pipeline.knowledge_base
        self.activity_database = self.application.pipeline.activity_database
        self.token_store = TokenStore(self.activity_database)
        self._exit_stack = exit_stack
        self.client = self.create_client()

    def create_client(self, headers=None, token=None):
        """Return a client that sends `headers` and the bearer `token`, and is closed with the server."""
        # The server uses plain HTTP, and loading the CA certificates would take longer than most tests.
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=60, verify=False, trust_env=False)
        if token:
            client.headers.update(build_bearer_headers(token))
        return self._exit_stack.enter_context(client)

    def create_anonymous_client(self):
        """Return a client that appears to be behind a proxy and has no credentials."""
        return self.create_client(PROXY_HEADERS)


@contextmanager
def run_server(serve_app, data_directory):
    """Yield a RunningServer on `data_directory`. `serve_app` is the fixture of that name."""
    with closing(KnowledgeBase(data_directory)) as knowledge_base:
        app = create_app(Application(AnswerPipeline(knowledge_base)))
        with serve_app(app) as url, ExitStack() as exit_stack:
            yield RunningServer(app, url, exit_stack)


def build_bearer_headers(token):
    """Return the headers that authenticate a request with `token`."""
    return {"Authorization": f"Bearer {token}"}


def get_bearer_token(client):
    """Return the bearer token that `client` sends."""
    return client.headers["Authorization"].removeprefix("Bearer ")


def post_question(client, text, **fields):
    """Post `text` and the other `fields` to the API as a JSON question, and return the response."""
    return client.post(ASK_PATH, json={"text": text, **fields})


def fetch_match_urls(client, text):
    """Post `text` to the API as a raw body, and return the URLs of the answer's matches."""
    return [match["url"] for match in client.post(ASK_PATH, content=text).json()["matches"]]


def fetch_source_names(client):
    """Return the names of the sources that `client` may read."""
    response = client.get("/api/v1/sources").raise_for_status()
    return [source["name"] for source in response.json()]


@contextmanager
def send_headers_without_body(server, content_length):
    """Declare a body of `content_length` bytes, send none of it, and yield an iterator of status codes."""
    request_head = (
        f"POST {ASK_PATH} HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Length: {content_length}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(request_head.encode())
        with connection.makefile() as response:
            yield (int(line.split()[1]) for line in response if line.startswith("HTTP/"))
