"""Request latencies of a running server, through each interface: API, web, MCP and Slack."""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue
from random import Random
from statistics import median
from typing import Any
from urllib.parse import urlencode

import click
from slack_sdk.signature import SignatureVerifier

from eval.benchmarks.speed.installation import JSON_HEADERS, MAX_MATCHES, HttpClient, Installation
from eval.benchmarks.speed.timing import measure_latencies_ms

FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}
PLAIN_TEXT_HEADERS = {"Content-Type": "text/plain"}
SLACK_SIGNING_SECRET = "benchmark"
SLACK_REPLY_TIMEOUT_SECONDS = 60
# The server reports a failed slash command with a message of a single block.
MIN_SLACK_ANSWER_BLOCKS = 2
PAGE_LOAD_COUNT = 5
LOG_ROUND_COUNT = 3

_PAGE_PATHS = {"the box": "/", "entries": "/entries", "the curator's page": "/curate"}
_LOG_LINE_TEMPLATES = (
    "Compiling src/unit_{}.c",
    "Fetched package-{} in 12 ms",
    "test_case_{} passed",
    "warning: x{}",
)


def measure_server_latencies(
    installation: Installation, queries: Sequence[str], log_sizes_mb: Sequence[float] = (1, 10)
) -> dict[str, float]:
    """Start a server for `installation`, and return the median latency of each operation in ms, by label.

    Only "API: ask" measures `queries` with cold caches, because it sends them first.
    """
    with _start_fake_slack_api() as (slack_url, slack_replies):
        settings = {
            "SLACK_SIGNING_SECRET": SLACK_SIGNING_SECRET,
            "SLACK_API_URL": slack_url,
            "SLACK_NO_GUESTS": "1",
        }
        start_time = time.perf_counter()
        with (
            replace(installation, settings=settings).start_server() as server,
            server.open_client() as client,
        ):
            latencies = {"`serve`, until it answers": (time.perf_counter() - start_time) * 1000}
            answers: list[Any] = []
            latencies["API: ask"] = _measure_median_ms(
                lambda query: answers.append(client.ask_question(query)), queries
            )
            latencies |= _measure_api_latencies(client, queries, answers)
            latencies |= _measure_log_latencies(client, queries[:LOG_ROUND_COUNT], log_sizes_mb)
            latencies |= _measure_web_latencies(client, queries, answers)
            latencies["MCP: `look_up`"] = _measure_median_ms(partial(_call_mcp_tool, client), queries)
            latencies["Slack: a command, until its reply"] = _measure_median_ms(
                partial(_send_slack_command, client, slack_url, slack_replies), queries
            )
    return latencies


def _measure_median_ms[T](operation: Callable[[T], object], arguments: Iterable[T]) -> float:
    return median(measure_latencies_ms(operation, arguments))


def _measure_api_latencies(
    client: HttpClient, queries: Sequence[str], answers: Sequence[Any]
) -> dict[str, float]:
    """Return the latencies of one batch of `queries`, and of the API requests that refer to `answers`."""
    batch = {"questions": [{"text": query, "limit": MAX_MATCHES} for query in queries]}
    matched_answers = [answer for answer in answers if answer["matches"]]
    entry_paths = [f"/api/v1/entries/{answer['matches'][0]['id']}" for answer in matched_answers]
    send_batch = partial(client.post_json, "/api/v1/ask/batch")
    return {
        f"API: a batch of {len(queries)}": _measure_median_ms(send_batch, [batch]),
        "API: an entry": _measure_median_ms(client.send_request, entry_paths),
        "API: feedback": _measure_median_ms(partial(_send_feedback, client), matched_answers),
        "API: a follow-up": _measure_median_ms(partial(_send_follow_up, client), matched_answers),
    }


def _measure_log_latencies(
    client: HttpClient, errors: Sequence[str], log_sizes_mb: Sequence[float]
) -> dict[str, float]:
    """Return the latency for each of `log_sizes_mb`, as the median over one log for each of `errors`."""
    send_log = partial(client.send_request, "/api/v1/ask", headers=PLAIN_TEXT_HEADERS)
    latencies = {}
    for size_mb in log_sizes_mb:
        logs = [_generate_build_log(error, size_mb).encode() for error in errors]
        latencies[f"API: a {size_mb} MB log"] = _measure_median_ms(send_log, logs)
    return latencies


def _measure_web_latencies(
    client: HttpClient, queries: Sequence[str], answers: Sequence[Any]
) -> dict[str, float]:
    """Return the latencies of submitting `queries`, of opening `answers` and of loading the main pages."""
    answer_paths = [f"/a/{answer['id']}" for answer in answers]
    latencies = {
        "Web: ask, and the answer's page": _measure_median_ms(partial(_submit_ask_form, client), queries),
        "Web: a shared answer": _measure_median_ms(client.send_request, answer_paths),
    }
    for page_name, path in _PAGE_PATHS.items():
        latencies[f"Web: {page_name}"] = _measure_median_ms(client.send_request, [path] * PAGE_LOAD_COUNT)
    return latencies


def _generate_build_log(error: str, size_mb: float) -> str:
    """Return a deterministic log of about `size_mb` MB of distinct lines, with `error` in the middle."""
    random = Random(error)
    lines = []
    size_bytes = 0
    while size_bytes < size_mb * 1e6:
        message = random.choice(_LOG_LINE_TEMPLATES).format(random.getrandbits(32))
        line = f"2025-01-02T03:04:05Z {message}"
        lines.append(line)
        size_bytes += len(line) + 1
    lines.insert(len(lines) // 2, error)
    return "\n".join(lines)


def _send_feedback(client: HttpClient, answer: Any) -> None:
    """Downvote the top match of `answer`."""
    vote = {"answer": answer["id"], "match": answer["matches"][0]["id"], "helped": False}
    client.post_json("/api/v1/feedback", vote)


def _send_follow_up(client: HttpClient, answer: Any) -> None:
    client.ask_question("That didn't work.", conversation=answer["conversation"])


def _submit_ask_form(client: HttpClient, query: str) -> None:
    client.send_request("/ask", _encode_form(text=query), FORM_HEADERS)


def _call_mcp_tool(client: HttpClient, query: str) -> None:
    """Call the `look_up` tool with `query`. Raise ClickException if the response contains no answer."""
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "look_up", "arguments": {"text": query}},
    }
    headers = JSON_HEADERS | {"Accept": "application/json, text/event-stream"}
    response = client.post_json("/mcp", request, headers)
    if "verdict" not in response.get("result", {}).get("structuredContent", {}):
        raise click.ClickException(f"MCP gave no answer: {response}")


def _send_slack_command(client: HttpClient, slack_url: str, slack_replies: Queue[Any], query: str) -> None:
    """Send `query` as a signed slash command, and wait until its reply arrives in `slack_replies`."""
    body = _encode_form(
        command="/casebook",
        text=query,
        user_id="U1",
        channel_id="C1",
        team_id="T1",
        response_url=f"{slack_url}/reply",
    )
    timestamp = str(int(time.time()))
    signature = SignatureVerifier(SLACK_SIGNING_SECRET).generate_signature(timestamp=timestamp, body=body)
    signature_headers = {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": str(signature)}
    client.send_request("/slack/events", body, FORM_HEADERS | signature_headers)
    reply = slack_replies.get(timeout=SLACK_REPLY_TIMEOUT_SECONDS)
    if len(reply["blocks"]) < MIN_SLACK_ANSWER_BLOCKS:
        raise click.ClickException(f"Slack got no answer: {reply['text']}")


def _encode_form(**fields: str) -> bytes:
    return urlencode(fields).encode()


@contextmanager
def _start_fake_slack_api() -> Iterator[tuple[str, Queue[Any]]]:
    """Start a local fake of Slack's API, and yield its URL and a queue of the messages posted to it."""
    messages: Queue[Any] = Queue()

    class RecordingHandler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", messages
        finally:
            server.shutdown()
