"""Builds cookies that scripts cannot read and that cross-site forms and frames do not send."""

from service.http.request_origin import RequestOrigin

MAX_COOKIE_AGE_SECONDS = 30 * 86_400


def build_cookie_header(name: str, value: str, request_origin: RequestOrigin) -> str:
    """Return the Set-Cookie header value that sets `name` to `value`, or deletes it if `value` is empty.

    The cookie is marked Secure if `request_origin` uses HTTPS. SameSite is Lax, not Strict, so that a link
    from a chat application opens with the user signed in.
    """
    max_age = MAX_COOKIE_AGE_SECONDS if value else 0
    header = f"{name}={value}; Path=/; Max-Age={max_age}; HttpOnly; SameSite=Lax"
    return f"{header}; Secure" if request_origin.is_https else header
