"""A fake Slack workspace on loopback, which builds signed payloads and enforces Slack's scopes and limits."""

import asyncio
import hashlib
import hmac
import itertools
import json
import time
from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response, WebSocket
from fastapi.responses import HTMLResponse, JSONResponse

from tests.support.fakes.slack_limits import Json, find_limit_violations

SIGNING_SECRET = "signing-secret"
BOT_TOKEN = "xoxb-fake"
APP_TOKEN = "xapp-fake"
TEAM = "T1"
BOT = "UBOT"
MEMBER = "UMEMBER"
COLLEAGUE = "UCOLLEAGUE"
GUEST = "UGUEST"
EXTERNAL_USER = "UEXTERNAL"
MAX_RESPONSE_URL_USES = 5
TRIGGER_TTL_SECONDS = 3
# Slack may return fewer items than requested, so a small page size exercises pagination.
PAGE_SIZE = 3
REQUIRED_SCOPES = {
    "auth.test": "",
    "views.open": "",
    "chat.postMessage": "chat:write",
    "chat.postEphemeral": "chat:write",
    "conversations.info": "channels:read",
    "conversations.members": "channels:read",
    "conversations.open": "im:write",
    "conversations.replies": "channels:history",
    "files.info": "files:read",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
    "users.info": "users:read",
    "users.list": "users:read",
}


@dataclass
class Post:
    """A message, modal or upload that Slack accepted. `destination` is an API method or a response URL."""

    destination: str
    body: Json
    received_at: float

    @property
    def is_private(self) -> bool:
        if self.destination.startswith("http"):
            return bool(self.body.get("response_type", "ephemeral") == "ephemeral")
        return self.destination == "chat.postEphemeral"


def build_signed_request(
    payload: Json, secret: str = SIGNING_SECRET, age_seconds: int = 0
) -> tuple[bytes, dict[str, str]]:
    """Return the request body and headers for `payload`, signed with `secret` `age_seconds` ago."""
    if payload.get("type") in ("event_callback", "url_verification"):
        body = json.dumps(payload)
        content_type = "application/json"
    else:
        form = {"payload": json.dumps(payload)} if "type" in payload else payload
        body = urlencode(form)
        content_type = "application/x-www-form-urlencoded"
    timestamp = str(int(time.time()) - age_seconds)
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    headers = {
        "Content-Type": content_type,
        "X-Slack-Request-Timestamp": timestamp,
        "X-Slack-Signature": f"v0={digest}",
    }
    return body.encode(), headers


class FakeSlack:
    """A fake Slack server that grants the bot `scopes`. Serve `app`, and then set `url` to its base URL."""

    def __init__(self, scopes: list[str]) -> None:
        self.url = ""
        self.scopes = set(scopes)
        self.users: dict[str, Json] = {
            **{user: {"team_id": TEAM} for user in (BOT, MEMBER, COLLEAGUE)},
            GUEST: {"team_id": TEAM, "is_restricted": True},
            EXTERNAL_USER: {"team_id": "T2"},
        }
        internal_users = [BOT, MEMBER, COLLEAGUE]
        self.channels: dict[str, Json] = {
            **{
                channel: {"members": [*internal_users]}
                for channel in ("CSTAFF", "CHELP", "CHUMANS", "CSHADOW")
            },
            "CGUESTS": {"members": [*internal_users, GUEST]},
            "CSHARED": {"members": [*internal_users], "is_ext_shared": True},
            **{f"D{user}": {"members": [BOT, user], "is_im": True} for user in self.users},
        }
        self.messages: list[Json] = []
        self.files: dict[str, bytes] = {}
        self.posts: list[Post] = []
        self.limit_violations: list[str] = []
        self.request_paths: list[str] = []
        # (path prefix, response) pairs. Each replaces the normal response to one matching request.
        self.injected_responses: list[tuple[str, Response]] = []
        self.envelopes: list[Json] = []
        self.acknowledgements: list[Json] = []
        self._response_url_use_counts: Counter[str] = Counter()
        self._trigger_times: dict[str, float] = {}
        self._id_counter = itertools.count(1)
        self.app = FastAPI()
        self.app.add_api_websocket_route("/socket", self._serve_socket)
        self.app.add_route("/{path:path}", self._handle_request, ["GET", "POST"])

    def build_command(self, text: str, user: str = MEMBER, channel: str = "CSTAFF") -> Json:
        """Return the payload of `/casebook text` from `user` in `channel`."""
        context = {"user_id": user, "channel_id": channel, "team_id": TEAM}
        return {"command": "/casebook", "text": text, **context, **self._create_reply_fields()}

    def build_interaction(self, kind: str, user: str, channel: str, **fields: object) -> Json:
        """Return an interaction payload of type `kind` from `user` in `channel`."""
        context = {"user": {"id": user}, "channel": {"id": channel}, "team": {"id": TEAM}}
        return {"type": kind, **context, **self._create_reply_fields(), **fields}

    def add_message(self, text: str, user: str = MEMBER, channel: str = "CSTAFF", **fields: object) -> Json:
        """Add a message to the history of `channel` and return it, without sending an event."""
        timestamp = f"1700000000.{next(self._id_counter):06}"
        kind = "im" if channel.startswith("D") else "channel"
        context = {"user": user, "channel": channel, "channel_type": kind}
        self.messages.append({"type": "message", "ts": timestamp, "text": text, **context, **fields})
        return self.messages[-1]

    def build_event(self, event: Json) -> Json:
        """Return the Events API payload that wraps `event`."""
        envelope = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{next(self._id_counter)}"}
        return {**envelope, "event": event, "authorizations": [{"user_id": BOT, "is_bot": True}]}

    def add_file(self, data: bytes, mimetype: str = "text/plain") -> Json:
        """Store `data` as an uploaded file, and return its file object."""
        name = f"F{next(self._id_counter)}"
        self.files[name] = data
        return {"id": name, "mimetype": mimetype, "url_private_download": f"{self.url}/files/{name}"}

    def _create_reply_fields(self) -> Json:
        number = str(next(self._id_counter))
        self._trigger_times[number] = time.monotonic()
        return {"trigger_id": number, "response_url": f"{self.url}/hooks/{number}"}

    async def _handle_request(self, request: Request) -> Response:
        path = request.url.path
        data = await request.body()
        self.request_paths.append(path)
        for index, (path_prefix, response) in enumerate(self.injected_responses):
            if path.startswith(path_prefix):
                del self.injected_responses[index]
                return response
        kind, _, name = path[1:].partition("/")
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if kind == "hooks":
            self._response_url_use_counts[name] += 1
            is_exhausted = self._response_url_use_counts[name] > MAX_RESPONSE_URL_USES
            error = "used_url" if is_exhausted else self._accept_post(self.url + path, json.loads(data))
            return Response(error or "ok", 400 if error else 200)
        if kind == "uploads":
            self.files[name] = data
            return Response("OK")
        if kind == "files":
            is_authorized = token == BOT_TOKEN and "files:read" in self.scopes
            return Response(self.files[name]) if is_authorized else HTMLResponse("<html>Sign in</html>")
        result = self._call_method(
            name, token, json.loads(data) if data[:1] == b"{" else dict(request.query_params)
        )
        return JSONResponse(
            {"ok": False, "error": result} if isinstance(result, str) else {"ok": True, **result}
        )

    def _call_method(self, method: str, token: str, arguments: Json) -> Json | str:
        """Run the Web API `method`, and return its result or an error code."""
        if method == "apps.connections.open" and token == APP_TOKEN:
            return {"url": self.url.replace("http", "ws") + "/socket?ticket=1"}
        if token != BOT_TOKEN:
            return "invalid_auth"
        if REQUIRED_SCOPES[method] and REQUIRED_SCOPES[method] not in self.scopes:
            return "missing_scope"
        if "channel" in arguments and arguments["channel"] not in self.channels:
            return "channel_not_found"
        match method:
            case "auth.test":
                return {"user_id": BOT, "team_id": TEAM, "url": "https://team.slack.example/"}
            case "users.info":
                return (
                    {"user": self._get_user(arguments["user"])}
                    if arguments["user"] in self.users
                    else "user_not_found"
                )
            case "users.list":
                return _paginate_items(
                    "members",
                    [self._get_user(user) for user in self.users if user != EXTERNAL_USER],
                    arguments,
                )
            case "conversations.info":
                return {"channel": {**self.channels[arguments["channel"]], "members": None}}
            case "conversations.members":
                return _paginate_items("members", self.channels[arguments["channel"]]["members"], arguments)
            case "conversations.open":
                return {"channel": {"id": f"D{arguments['users']}"}}
            case "conversations.replies":
                thread = [
                    message
                    for message in self.messages
                    if arguments["ts"] in (message["ts"], message.get("thread_ts"))
                ]
                return _paginate_items("messages", thread, arguments)
            case "files.info":
                return {"file": self.add_file(self.files[arguments["file"]])}
            case "files.getUploadURLExternal":
                name = f"F{next(self._id_counter)}"
                return {"file_id": name, "upload_url": f"{self.url}/uploads/{name}"}
            case "files.completeUploadExternal":
                return self._accept_post(method, {**arguments, "text": arguments["initial_comment"]}) or {}
            case "views.open":
                issued_at = self._trigger_times.pop(arguments["trigger_id"], None)
                if issued_at is None or time.monotonic() - issued_at >= TRIGGER_TTL_SECONDS:
                    return "expired_trigger_id"
                return self._accept_post(method, arguments["view"]) or {}
        return self._accept_post(method, arguments) or {"ts": f"1800000000.{next(self._id_counter):06}"}

    def _get_user(self, user: str) -> Json:
        return {"id": user, "name": user[1:].lower(), **self.users[user]}

    def _accept_post(self, destination: str, body: Json) -> str | None:
        """Append `body` to `posts`, or return an error code if it violates a limit."""
        if violations := find_limit_violations(body):
            self.limit_violations += violations
            return "invalid_blocks"
        self.posts.append(Post(destination, body, time.monotonic()))
        return None

    async def _serve_socket(self, socket: WebSocket) -> None:
        await socket.accept()
        await socket.send_json({"type": "hello"})

        async def send_envelopes() -> None:
            while True:
                while self.envelopes:
                    await socket.send_json(self.envelopes.pop(0))
                await asyncio.sleep(0.01)

        delivery = asyncio.create_task(send_envelopes())
        async for acknowledgement in socket.iter_json():
            self.acknowledgements.append(acknowledgement)
        delivery.cancel()


def _paginate_items(key: str, items: list[Json], arguments: Json) -> Json:
    """Return the page of `items` that starts at the cursor in `arguments`, under `key`."""
    start = int(arguments.get("cursor", 0))
    end = start + PAGE_SIZE
    cursor = str(end) if end < len(items) else ""
    return {key: items[start:end], "response_metadata": {"next_cursor": cursor}}
