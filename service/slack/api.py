"""Send HTTP requests to Slack. No request, including a redirected one, goes to any other host."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from http import HTTPStatus
from typing import Any

import httpx2

from kb.errors import CasebookError
from service.slack.blocks import Json
from service.slack.settings import SlackSettings

SLACK_DOMAINS = ("slack.com", "slack-gov.com")
REQUEST_TIMEOUT_SECONDS = 15
PAGE_SIZE = 500
MAX_ATTEMPTS = 4
DEFAULT_RETRY_DELAY_SECONDS = 1
MAX_RETRY_DELAY_SECONDS = 30
# After any other failure the message may have been posted, so a retry could post it twice.
RETRYABLE_STATUSES = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


class SlackError(CasebookError):
    """Report that Slack rejected a request or could not be reached."""


class SlackApi:
    """Call Slack's Web API, post to response URLs, and upload and download files."""

    def __init__(self, settings: SlackSettings) -> None:
        api_url = httpx2.URL(str(settings.slack_api_url))
        self.base_url = api_url.copy_with(path=f"{api_url.path.rstrip('/') or '/api'}/")
        token = settings.slack_bot_token
        self._auth_headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        self.has_token = token is not None
        self._client = httpx2.Client(
            timeout=REQUEST_TIMEOUT_SECONDS,
            follow_redirects=True,
            event_hooks={"request": [self._validate_request_host]},
        )

    def close(self) -> None:
        """Close the HTTP connection pool."""
        self._client.close()

    def is_slack_url(self, url: str | httpx2.URL) -> bool:
        """Return whether `url` has the origin of `base_url`, or is an HTTPS URL under SLACK_DOMAINS."""
        try:
            parsed_url = httpx2.URL(url)
        except httpx2.InvalidURL:
            return False
        if (parsed_url.scheme, parsed_url.netloc) == (self.base_url.scheme, self.base_url.netloc):
            return True
        is_slack_domain = any(f".{parsed_url.host}".endswith(f".{domain}") for domain in SLACK_DOMAINS)
        return is_slack_domain and parsed_url.scheme == "https" and parsed_url.port is None

    @cached_property
    def identity(self) -> Json:
        """Return the bot's `user_id`, and its workspace's `team_id`, `enterprise_id` and `url`."""
        return self.call_read_method("auth.test")

    def call_read_method(self, api_method: str, **arguments: str | int) -> Json:
        """Call `api_method` with `arguments` in the query string, since read methods do not accept JSON."""
        return self._call_method(api_method, "GET", params=arguments)

    def call_write_method(self, api_method: str, **arguments: object) -> Json:
        """Call `api_method` with `arguments` as a JSON body, and return the response body."""
        return self._call_method(api_method, "POST", json=arguments)

    def iter_items(self, api_method: str, items_key: str, **arguments: str) -> Iterator[Any]:
        """Yield the items under `items_key` from every page of `api_method`, called with `arguments`."""
        while True:
            page = self.call_read_method(api_method, limit=PAGE_SIZE, **arguments)
            yield from page[items_key]
            next_cursor = page.get("response_metadata", {}).get("next_cursor")
            if not next_cursor:
                return
            arguments["cursor"] = next_cursor

    def post_response(self, response_url: str, message: Json) -> None:
        """Post `message` to `response_url`, which needs no token."""
        self._send_request("POST", response_url, json=message)

    def upload_file(self, channel_id: str, file_name: str, content: bytes, comment: str) -> None:
        """Upload `content` as `file_name`, and share it in `channel_id` with `comment`."""
        upload = self.call_read_method("files.getUploadURLExternal", filename=file_name, length=len(content))
        self._send_request("POST", upload["upload_url"], content=content)
        self.call_write_method(
            "files.completeUploadExternal",
            files=[{"id": upload["file_id"], "title": file_name}],
            channel_id=channel_id,
            initial_comment=comment,
        )

    def download_file(self, file: Json, max_bytes: int) -> bytes:
        """Return the content of the Slack `file`, stopping after the chunk that exceeds `max_bytes`."""
        url = file.get("url_private_download") or file["url_private"]
        with self._stream_response("GET", url, headers=self._get_auth_headers()) as response:
            # For a token without the files:read scope, Slack returns its sign-in page with status 200.
            if "html" in response.headers.get("content-type", "") and "html" not in file.get("mimetype", ""):
                raise SlackError("Slack did not hand over the file. The app needs the files:read scope.")
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > max_bytes:
                    break
            return bytes(content)

    def _call_method(self, api_method: str, http_method: str, **request_options: Any) -> Json:
        """Return the response body of `api_method`, or raise SlackError if its `ok` field is not true."""
        url = f"{self.base_url}{api_method}"
        response = self._send_request(http_method, url, headers=self._get_auth_headers(), **request_options)
        body: Json = response.json()
        if not body.get("ok"):
            scope_hint = f" (the app needs {body['needed']})" if "needed" in body else ""
            raise SlackError(f"Slack refused {api_method}: {body.get('error')}{scope_hint}.")
        return body

    def _get_auth_headers(self) -> dict[str, str]:
        if not self.has_token:
            raise SlackError("This needs a bot token. An administrator can set CASEBOOK_SLACK_BOT_TOKEN.")
        return self._auth_headers

    def _send_request(self, http_method: str, url: str, **request_options: Any) -> httpx2.Response:
        """Send a request to `url`, and return the response with its body loaded."""
        with self._stream_response(http_method, url, **request_options) as response:
            response.read()
            return response

    @contextmanager
    def _stream_response(
        self, http_method: str, url: str, **request_options: Any
    ) -> Iterator[httpx2.Response]:
        """Yield the streaming response from `url`, retrying RETRYABLE_STATUSES, or raise SlackError."""
        try:
            for attempt in range(1, MAX_ATTEMPTS + 1):
                request = self._client.build_request(http_method, url, **request_options)
                response = self._client.send(request, stream=True)
                if response.status_code not in RETRYABLE_STATUSES or attempt == MAX_ATTEMPTS:
                    break
                response.close()
                delay_seconds = float(response.headers.get("retry-after", DEFAULT_RETRY_DELAY_SECONDS))
                time.sleep(min(delay_seconds, MAX_RETRY_DELAY_SECONDS))
            with closing(response):
                if not response.is_success:
                    raise SlackError(f"Slack answered with status {response.status_code}. Try again.")
                yield response
        except httpx2.HTTPError as error:
            # The message of `error` is omitted: it may contain a response URL, which lets anyone post.
            raise SlackError(f"Slack could not be reached ({type(error).__name__}). Try again.") from None

    def _validate_request_host(self, request: httpx2.Request) -> None:
        if not self.is_slack_url(request.url):
            raise SlackError(f"{request.url.host} is not one of Slack's hosts, so nothing was sent there.")
