"""Receive GitHub webhook deliveries. GitHub times out after ten seconds, so they are processed afterwards."""

import json
import logging
import threading
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import Depends, FastAPI, Header, HTTPException, Request

from indexer.formats.json_objects import JsonObject, get_int, get_object
from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.settings import read_settings
from indexer.sources.github.webhook import is_event_for_source, read_webhook_event, verify_signature
from kb.errors import BusyError, CasebookError
from kb.text.redaction import redact_secrets
from service.application import Application
from service.github.comments import comment_on_issue
from service.github.settings import GitHubSettings

WEBHOOK_PATH = "/github/events"
MAX_PENDING_TASKS = 10_000
LOCK_TIMEOUT_SECONDS = 1
# The payload key that contains the issue or discussion, for each supported event type.
_THREAD_KEYS_BY_EVENT_TYPE = {
    "issues": "issue",
    "issue_comment": "issue",
    "discussion": "discussion",
    "discussion_comment": "discussion",
}

log = logging.getLogger(__name__)


class _SerialTaskQueue:
    """Run tasks one at a time in submission order, dropping duplicates of a pending task."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "github")
        self._pending_keys: set[Hashable] = set()

    def submit_task(self, key: Hashable, task: Callable[[], None]) -> None:
        """Schedule `task` unless a task with `key` is pending. Raise BusyError if the queue is full."""
        if len(self._pending_keys) >= MAX_PENDING_TASKS:
            raise BusyError("Too many events are waiting. The next sync reads what they announce.")
        if key not in self._pending_keys:
            self._pending_keys.add(key)
            self._executor.submit(self._run_task, key, task)

    def close(self) -> None:
        """Wait for all pending tasks to finish, then stop the worker thread."""
        self._executor.shutdown()

    def _run_task(self, key: Hashable, task: Callable[[], None]) -> None:
        self._pending_keys.discard(key)
        try:
            task()
        except CasebookError as error:
            log.error("Failed to process a GitHub event: %s", redact_secrets(str(error)))
        except Exception:
            log.exception("Failed to process a GitHub event.")


class WebhookReceiver:
    """Add the webhook route to `app`, and process its deliveries in the background."""

    def __init__(self, app: FastAPI, application: Application) -> None:
        self._application = application
        self._settings = read_settings(GitHubSettings, application.data_directory)
        self._comment_sources = self._settings.parse_comment_sources()
        if self._comment_sources and not self._settings.github_webhook_secret:
            raise CasebookError("To comment on new issues, set CASEBOOK_GITHUB_WEBHOOK_SECRET too.")
        # The queues are separate so that a comment is never blocked by a running sync.
        self._comment_queue = _SerialTaskQueue()
        self._refresh_queue = _SerialTaskQueue()
        self._stop_event = threading.Event()

        @app.post(WEBHOOK_PATH, status_code=202, include_in_schema=False)
        def receive_delivery(
            body: Annotated[bytes, Depends(self._read_body)],
            x_github_event: Annotated[str, Header()] = "",
            x_hub_signature_256: Annotated[str, Header()] = "",
        ) -> dict[str, list[str]]:
            """Verify and queue the event in `body`. GitHub shows the response under "Recent Deliveries"."""
            secret = self._settings.github_webhook_secret
            if not verify_signature(secret.get_secret_value() if secret else "", body, x_hub_signature_256):
                raise HTTPException(401, "The signature is missing or wrong. Check the webhook's secret.")
            return {"refreshing": self._enqueue_event(x_github_event, _parse_payload(body))}

    @contextmanager
    def manage_lifespan(self) -> Iterator[None]:
        """Wait for pending comments on exit. Drop pending refreshes, which the next sync covers."""
        try:
            yield
        finally:
            self._stop_event.set()
            self._comment_queue.close()
            self._refresh_queue.close()

    async def _read_body(self, request: Request) -> bytes:
        """Return the body of `request`, or respond with 403 without reading it if webhooks are disabled."""
        if not self._settings.github_webhook_secret:
            raise HTTPException(403, "Webhooks are off. Set CASEBOOK_GITHUB_WEBHOOK_SECRET on the server.")
        return await request.body()

    def _enqueue_event(self, event_type: str, payload: JsonObject) -> list[str]:
        """Queue the comments and refreshes for `payload`, and return the names of the sources to refresh."""
        thread_key = _THREAD_KEYS_BY_EVENT_TYPE.get(event_type, "")
        thread = get_object(payload, thread_key)
        thread_number = get_int(thread, "number")
        if not thread_number or "pull_request" in thread:
            return []
        if event_type == "issues" and payload.get("action") == "opened":
            for source in self._comment_sources:
                if is_event_for_source(source, payload):
                    comment_task = partial(self._comment_on_issue, source, thread_number)
                    self._comment_queue.submit_task((source.location, thread_number), comment_task)
        sources = [
            source for source in self._application.list_sources() if is_event_for_source(source, payload)
        ]
        # A pending task keeps only the thread's number in memory, not the entire payload.
        minimal_payload = {thread_key: {"number": thread_number}}
        for source in sources:
            refresh_task = partial(self._refresh_thread, source, event_type, minimal_payload)
            self._refresh_queue.submit_task((source.name, thread_number), refresh_task)
        return [source.name for source in sources]

    def _comment_on_issue(self, source: Source, issue_number: int) -> None:
        comment_on_issue(source, issue_number, self._application, self._settings)

    def _refresh_thread(self, source: Source, event_type: str, payload: JsonObject) -> None:
        """Reindex the thread in `payload` for `source`, retrying until the lock is acquired or shutdown."""
        read_events = partial(self._read_source_events, source, event_type, payload)
        while not self._stop_event.is_set():
            with suppress(BusyError):
                report = self._application.apply_source_events(
                    source.name, read_events, lock_timeout_seconds=LOCK_TIMEOUT_SECONDS
                )
                if report.error:
                    raise CasebookError(f"{source.name}: {report.error}")
                return

    def _read_source_events(
        self, queued_source: Source, event_type: str, payload: JsonObject, sync_state: SyncState
    ) -> SourceEventStream:
        """Yield the source events for `payload`, unless the name of `queued_source` has a new location."""
        # While the task was pending, the source may have been edited or its name reused for another source.
        source = self._application.get_source(queued_source.name)
        if source.location == queued_source.location:
            yield from read_webhook_event(source, sync_state, event_type, payload, self._settings)


def _parse_payload(body: bytes) -> JsonObject:
    """Return the JSON object in `body`, which is JSON or (the default) a form with a `payload` field."""
    with suppress(ValueError, KeyError, RecursionError):
        json_text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        payload = json.loads(json_text)
        if isinstance(payload, dict):
            return payload
    raise HTTPException(400, "The delivery is not a JSON object.")
