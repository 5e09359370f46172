"""HTTP client for a running Casebook server. It does not load the model, the database or the indexes."""

from collections.abc import Sequence
from http import HTTPStatus

import httpx2
from pydantic import TypeAdapter, ValidationError

from kb.errors import CasebookError
from service.models.answer import Answer

_CONNECT_TIMEOUT_SECONDS = 5
_RESPONSE_TIMEOUT_SECONDS = 60


def fetch_answer(server_url: str, text: str, limit: int | None, sources: Sequence[str], token: str) -> Answer:
    """Return the answer to `text` from the server at `server_url`, with up to `limit` matches from `sources`.

    Redirects are not followed, so `text` and `token` are sent only to `server_url`.
    """
    base_url = _parse_server_url(server_url)
    query_parameters = {"source": list(sources)}
    if limit:
        query_parameters["limit"] = [str(limit)]
    try:
        response = httpx2.post(
            f"{base_url}/api/v1/ask",
            params=query_parameters,
            content=text.encode(errors="replace"),
            headers={"Content-Type": "text/plain; charset=utf-8", **_build_auth_headers(token.strip())},
            timeout=httpx2.Timeout(_RESPONSE_TIMEOUT_SECONDS, connect=_CONNECT_TIMEOUT_SECONDS),
        )
    except httpx2.HTTPError as error:
        raise CasebookError(
            f"{base_url}: no answer ({error}). Check that `casebook serve` runs there."
        ) from None
    if not response.is_success:
        raise CasebookError(f"{base_url}: {_describe_error_response(response)}")
    try:
        return TypeAdapter(Answer).validate_json(response.content)
    except ValidationError:
        raise CasebookError(
            f"{base_url}: the reply is not Casebook's. Check the address and any proxy."
        ) from None


def _parse_server_url(server_url: str) -> str:
    """Return `server_url` without a trailing slash. Raise unless it is a plain HTTP(S) base URL."""
    try:
        url = httpx2.URL(server_url.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise CasebookError("--server takes an address like https://host. A token goes in CASEBOOK_TOKEN.")
    return str(url).rstrip("/")


def _build_auth_headers(token: str) -> dict[str, str]:
    # Validated here because the HTTP library's error message would include the token.
    if not (token.isascii() and token.isprintable()):
        raise CasebookError("CASEBOOK_TOKEN holds a character that no token has. Copy it again.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def _describe_error_response(response: httpx2.Response) -> str:
    """Return a user-facing explanation of the unsuccessful `response`."""
    if response.has_redirect_location:
        redirect_url, _, _ = response.headers["location"].partition("?")
        return f"it redirects to {redirect_url}. Give the server's own address."
    try:
        detail = str(response.json()["detail"])
    except ValueError, KeyError, TypeError:
        detail = f"HTTP {response.status_code} {response.reason_phrase}. Check the address and any proxy."
    if response.status_code == HTTPStatus.UNAUTHORIZED:
        detail += " The token is read from CASEBOOK_TOKEN."
    return detail
