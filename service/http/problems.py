"""Converts exceptions to RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Scope

from kb.errors import CasebookError, NotFoundError, UnavailableError
from kb.text.redaction import redact_secrets
from service.models.principal import Forbidden

PROBLEM_MEDIA_TYPE = "application/problem+json"
AUTH_CHALLENGE_HEADERS = {"WWW-Authenticate": 'Bearer realm="Casebook"'}
# The exceptions that `build_error_response` has a specific response for. Any other one is a bug.
EXPECTED_ERRORS = (CasebookError, HTTPException, OperationalError, RequestValidationError)
_MAX_DETAIL_CHARS = 2_000
# Redaction reads beyond _MAX_DETAIL_CHARS, so that it recognizes a credential that crosses the limit.
_MAX_REDACTION_INPUT_CHARS = 4 * _MAX_DETAIL_CHARS
_MAX_VALIDATION_ERRORS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ProblemDocument:
    """What went wrong, and in `detail` what to do about it."""

    type: str
    title: str
    status: int
    detail: str


class Unauthenticated(HTTPException):
    """HTTP 401: the request has no valid credentials."""

    def __init__(
        self,
        detail: str = "This needs a token. Send it as a Bearer token in the Authorization header, or sign in "
        "at /sign-in. An administrator makes one with `casebook token create`.",
    ) -> None:
        super().__init__(401, detail, AUTH_CHALLENGE_HEADERS)


class Overloaded(HTTPException):
    """HTTP 503: the server cannot process the request now, and the client should retry."""

    def __init__(self, detail: str = "Casebook is busy. Try again in a moment.") -> None:
        super().__init__(503, detail, {"Retry-After": "2"})


def build_problem_response(
    status: int, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """Return a problem document response with `status`, `headers` and a sanitized `detail`."""
    # `detail` may quote the request, so it may be long or contain a credential or a lone surrogate.
    encodable_detail = detail[:_MAX_REDACTION_INPUT_CHARS].encode(errors="replace").decode()
    safe_detail = redact_secrets(encodable_detail)[:_MAX_DETAIL_CHARS]
    document = ProblemDocument("about:blank", HTTPStatus(status).phrase, status, safe_detail)
    return JSONResponse(asdict(document), status, headers, PROBLEM_MEDIA_TYPE)


def build_error_response(error: Exception) -> JSONResponse:
    """Return the problem document response for `error`: HTTP 500 unless it is one of EXPECTED_ERRORS."""
    match error:
        case HTTPException():
            return build_problem_response(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            messages = (
                f"{'.'.join(map(str, field_error['loc']))}: {field_error['msg']}"
                for field_error in error.errors()[:_MAX_VALIDATION_ERRORS]
            )
            return build_problem_response(422, "; ".join(messages))
        case OperationalError() | CasebookError(__cause__=OperationalError()):
            # The driver's message may contain server paths or host names, so it goes only to the log.
            logger.warning("The database failed: %s", getattr(error, "orig", error))
            return build_error_response(
                Overloaded("The database is out of reach or full, so nothing was done. Try again soon.")
            )
        case UnavailableError():
            return build_error_response(Overloaded(str(error)))
        case Forbidden():
            return build_problem_response(403, str(error))
        case NotFoundError():
            return build_problem_response(404, str(error))
        case CasebookError():
            return build_problem_response(422, str(error))
    # Uvicorn closes the connection after an unhandled exception. Without "Connection: close", the client
    # would reuse the connection and its next request would fail.
    return build_problem_response(
        500, "Casebook failed on this request. The server's log has the cause.", {"Connection": "close"}
    )


def is_page_request(scope: Scope) -> bool:
    """Return whether the request in `scope` accepts HTML and is not for an API path."""
    return "text/html" in Headers(scope=scope).get("accept", "") and not scope["path"].startswith("/api/")


def add_error_handlers(app: FastAPI) -> None:
    """Make `app` respond to every exception with a problem document."""
    for error_type in (*EXPECTED_ERRORS, Exception):
        app.add_exception_handler(error_type, _handle_error)


async def _handle_error(_: Request, error: Exception) -> JSONResponse:
    return build_error_response(error)
