"""Routes that sign a browser in and out by storing an access token in a cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse

from service.auth.authenticator import (
    INVALID_TOKEN_MESSAGE,
    SIGN_IN_PATH,
    SIGN_OUT_PATH,
    TOKEN_COOKIE,
    Authenticator,
)
from service.http.cookies import build_cookie_header
from service.http.problems import (
    AUTH_CHALLENGE_HEADERS,
    Unauthenticated,
    build_error_response,
    is_page_request,
)
from service.http.request_origin import RequestOrigin
from service.web.rendering import build_redirect, render_page
from service.web.widget import EMBED_PATH

# Prevents open redirects: browsers resolve `//host`, `/\host` and `/<tab>/host` to another site.
_SAME_ORIGIN_PATH_PATTERN = re.compile(r"/(?![/\\])[!-~]*")

router = APIRouter(include_in_schema=False)


@router.get(SIGN_IN_PATH)
async def show_sign_in_page(request: Request) -> HTMLResponse:
    """Render the sign-in form, or the sign-out button if `request` has a valid token cookie."""
    authenticator: Authenticator = request.app.state.authenticator
    secret = request.cookies.get(TOKEN_COOKIE)
    principal = await authenticator.auth_cache.find_principal(secret) if secret else None
    return render_page("sign_in.html", principal=principal, return_path="/", error_message=None)


@router.post(SIGN_IN_PATH)
async def handle_sign_in(
    request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "/"
) -> Response:
    """Store `token` in a cookie and redirect to the path `back`, or show the form again if it is invalid."""
    authenticator: Authenticator = request.app.state.authenticator
    secret = token.strip()
    if not await authenticator.auth_cache.find_principal(secret):
        return _render_sign_in_form(back, INVALID_TOKEN_MESSAGE)
    return_path = back if _SAME_ORIGIN_PATH_PATTERN.fullmatch(back) else "/"
    return _redirect_with_token_cookie(request, secret, return_path)


@router.post(SIGN_OUT_PATH)
async def handle_sign_out(request: Request) -> Response:
    """Delete the token cookie and redirect to the sign-in page."""
    return _redirect_with_token_cookie(request, "", SIGN_IN_PATH)


async def handle_access_error(request: Request, error: Exception) -> Response:
    """Return the sign-in form if `error` is a browser's missing authentication, else a problem document.

    After sign-in, the form redirects to the page that `request` asked for.
    """
    # The embedded widget never shows the form: in another site's frame, users could not tell it from a
    # phishing form.
    if (
        not isinstance(error, Unauthenticated)
        or not is_page_request(request.scope)
        or request.scope["path"] == EMBED_PATH
    ):
        return build_error_response(error)
    requested_path = f"{request.scope['path']}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
    return _render_sign_in_form(requested_path if request.method == "GET" else "/", None)


def _render_sign_in_form(return_path: str, error_message: str | None) -> HTMLResponse:
    """Render a 401 response with `error_message` and a form that redirects to `return_path`."""
    response = render_page(
        "sign_in.html", 401, principal=None, return_path=return_path, error_message=error_message
    )
    response.headers.update(AUTH_CHALLENGE_HEADERS)
    return response


def _redirect_with_token_cookie(request: Request, token: str, path: str) -> Response:
    """Redirect to `path` and set the token cookie to `token`. An empty `token` deletes the cookie."""
    response = build_redirect(path)
    request_origin = RequestOrigin(request.scope, request.app.state.authenticator.settings)
    response.headers["Set-Cookie"] = build_cookie_header(TOKEN_COOKIE, token, request_origin)
    return response
