"""Send sequential HTTP requests to one issue tracker's origin, with retries and rate limit handling."""

import ipaddress
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

import httpx2

from indexer.formats.json_objects import JsonObject, get_objects, get_string
from kb.errors import CasebookError

# A sync holds the write lock, so it stops instead of waiting longer. The next sync resumes from the cursor.
_MAX_RETRY_DELAY_SECONDS = 300
_INITIAL_RETRY_DELAY_SECONDS = 0.5
# Used when a rate limit response specifies no delay. Both initial delays double on each retry.
_INITIAL_RATE_LIMIT_DELAY_SECONDS = 60.0
_MAX_REPORTED_DELAY_SECONDS = 86_400
_REQUEST_TIMEOUT_SECONDS = 60
_MAX_RETRIES = 3
_MAX_REDIRECTS = 5
MAX_SERVER_MESSAGE_CHARS = 300

_log = logging.getLogger(__name__)


class ApiError(CasebookError):
    """Report a tracker response with the unsuccessful HTTP `status`."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class TrackerClient:
    """Send requests to the API at `base_url`, with `headers` and an optional `authorization` header value.

    `hints_by_status` maps an HTTP status to the advice that is appended to its error message.
    """

    def __init__(
        self,
        base_url: str,
        authorization: str,
        headers: Mapping[str, str],
        hints_by_status: Mapping[int, str],
    ) -> None:
        self.base_url = base_url.rstrip("/")
        self.is_authenticated = bool(authorization)
        self.request_count = 0
        self._hints_by_status = hints_by_status
        try:
            parsed_url = httpx2.URL(self.base_url)
        except httpx2.InvalidURL:
            parsed_url = httpx2.URL()
        if parsed_url.scheme not in ("http", "https") or not parsed_url.host or parsed_url.userinfo:
            raise CasebookError("The tracker's address must be like https://host, with no user or password.")
        if authorization and parsed_url.scheme == "http" and not _is_loopback(parsed_url.host):
            raise CasebookError(f"{self.base_url}: the token would travel unencrypted; use https://")
        # Validated here because the HTTP library's error message would include the token.
        if not (authorization.isascii() and authorization.isprintable()):
            raise CasebookError(
                f"{self.base_url}: the token holds a character that no token has; copy it again"
            )
        self._parsed_base_url = parsed_url
        default_headers = {"User-Agent": "casebook", **headers}
        if authorization:
            default_headers["Authorization"] = authorization
        self._client = httpx2.Client(headers=default_headers, timeout=_REQUEST_TIMEOUT_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def fetch_path(self, path: str, **query: str | int) -> httpx2.Response:
        """Send a GET request for `path`, relative to the base URL, with the `query` parameters."""
        return self.send_request(httpx2.URL(self.base_url + path, params=query))

    def send_request(self, target_url: httpx2.URL | str, body: JsonObject | None = None) -> httpx2.Response:
        """Send a GET request to `target_url`, or a POST request if there is a `body`, following redirects.

        `target_url` may come from the server, so its origin is checked. Raise ApiError for an unsuccessful
        status.
        """
        url = self._parsed_base_url
        for _ in range(_MAX_REDIRECTS):
            url = self._resolve_same_origin_url(url, target_url)
            response = self._send_with_retries(url, body)
            if not response.has_redirect_location:
                break
            target_url = response.headers["location"]
        if not response.is_success:
            status = response.status_code
            details = filter(None, [_extract_error_message(response), self._hints_by_status.get(status)])
            raise ApiError(f"{_strip_query(url)}: HTTP {status}: {'; '.join(details)}", status)
        return response

    def _resolve_same_origin_url(self, current_url: httpx2.URL, target_url: httpx2.URL | str) -> httpx2.URL:
        """Resolve `target_url` against `current_url`, or raise CasebookError if the origin changes."""
        try:
            url = current_url.join(target_url)
        except httpx2.InvalidURL, ValueError:
            raise CasebookError(f"{self.base_url} pointed to an address that is not valid") from None
        if (url.scheme, url.netloc) != (self._parsed_base_url.scheme, self._parsed_base_url.netloc):
            raise CasebookError(
                f"{self.base_url} pointed to {url.scheme}://{url.netloc.decode()}, "
                "which was not followed. If "
                "the tracker has moved, add it by its new address; if that is a sign-in page, set a token."
            )
        return url

    def _send_with_retries(self, url: httpx2.URL, body: JsonObject | None) -> httpx2.Response:
        """Send `body` to `url`, retrying after a network error, a server error or a rate limit."""
        attempt = 0
        while True:
            self.request_count += 1
            is_last_attempt = attempt == _MAX_RETRIES
            delay_seconds = _INITIAL_RETRY_DELAY_SECONDS * 2**attempt
            try:
                response = self._client.request("POST" if body else "GET", url, json=body)
            except httpx2.HTTPError as error:
                if is_last_attempt:
                    raise CasebookError(
                        f"{_strip_query(url)}: no answer ({error}); check the address and the network"
                    ) from None
            else:
                rate_limit_delay = _get_rate_limit_delay(response, attempt)
                if rate_limit_delay is not None:
                    if rate_limit_delay > _MAX_RETRY_DELAY_SECONDS or is_last_attempt:
                        raise CasebookError(self._format_rate_limit_error(rate_limit_delay))
                    delay_seconds = rate_limit_delay
                    _log.warning("%s: rate limit reached; waiting %.0f s", self.base_url, delay_seconds)
                elif not response.is_server_error or is_last_attempt:
                    return response
            time.sleep(delay_seconds)
            attempt += 1

    def _format_rate_limit_error(self, delay_seconds: float) -> str:
        """Return the error message for a rate limit that resets in `delay_seconds`."""
        reset_time = datetime.fromtimestamp(
            time.time() + min(delay_seconds, _MAX_REPORTED_DELAY_SECONDS), UTC
        )
        hint = (
            ""
            if self.is_authenticated
            else f" The limit is higher with a token: {self._hints_by_status[401]}."
        )
        return (
            f"{self.base_url}: rate limit reached. What was read is kept; "
            f"run `casebook sync` after {reset_time:%H:%M} UTC to carry on.{hint}"
        )


def parse_response_object(response: httpx2.Response) -> JsonObject:
    """Return the JSON object in the body of `response`, or raise CasebookError."""
    json_object: JsonObject = _parse_response_json(response, dict)
    return json_object


def parse_response_array(response: httpx2.Response) -> list[JsonObject]:
    """Return the objects of the JSON array in the body of `response`, or raise CasebookError."""
    return get_objects({"items": _parse_response_json(response, list)}, "items")


def _parse_response_json(response: httpx2.Response, expected_type: type) -> Any:
    """Return the JSON body of `response`, or raise CasebookError if it is not of `expected_type`.

    A proxy's sign-in page has status 200, and must not be interpreted as an empty tracker.
    """
    with suppress(ValueError, RecursionError):
        value = response.json()
        if isinstance(value, expected_type):
            return value
    raise CasebookError(
        f"{_strip_query(response.url)}: the answer is not the tracker's JSON; check the address and any proxy"
    )


def _get_rate_limit_delay(response: httpx2.Response, attempt: int) -> float | None:
    """Return the seconds to wait after the zero-based `attempt`, or None if `response` is not a rate limit.

    GitHub uses status 403 for both rate limits and missing permissions.
    """
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in _extract_error_message(response).lower():
        return _INITIAL_RATE_LIMIT_DELAY_SECONDS * (1 << attempt)
    return None


def _extract_error_message(response: httpx2.Response) -> str:
    """Return the Jira or GitHub error message in `response`, or its HTTP reason phrase if it has none."""
    with suppress(CasebookError):
        body = parse_response_object(response)
        jira_errors = body.get("errorMessages")
        message = (
            " ".join(map(str, jira_errors)) if isinstance(jira_errors, list) else get_string(body, "message")
        )
        printable_message = "".join(filter(str.isprintable, message[:MAX_SERVER_MESSAGE_CHARS]))
        return printable_message.rstrip(".") or response.reason_phrase
    return response.reason_phrase


def _strip_query(url: httpx2.URL) -> str:
    return str(url.copy_with(query=None))


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
