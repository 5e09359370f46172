"""Builds the responses of the web interface, with their security headers."""

from collections.abc import Mapping

from fastapi.responses import HTMLResponse, RedirectResponse, Response

from service.web.templating import JINJA_ENVIRONMENT

# Prevents indexed or pasted text from running scripts or loading resources.
CONTENT_SECURITY_POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
_SECURITY_HEADERS = {
    # A page may contain a paste or a private ticket.
    "Cache-Control": "no-store",
    # Answer URLs are secret. `no-referrer` would also make same-origin forms send "Origin: null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def render_page(
    template_name: str, status: int = 200, csp_overrides: Mapping[str, str] | None = None, **context: object
) -> HTMLResponse:
    """Render `template_name` with the variables in `context`, as a response with `status`.

    `csp_overrides` replaces individual directives of CONTENT_SECURITY_POLICY.
    """
    directives = {**CONTENT_SECURITY_POLICY, **(csp_overrides or {})}
    csp_header = "; ".join(f"{name} {value}" for name, value in directives.items())
    html = JINJA_ENVIRONMENT.get_template(template_name).render(context)
    return HTMLResponse(html, status, {**_SECURITY_HEADERS, "Content-Security-Policy": csp_header})


def build_redirect(path: str) -> RedirectResponse:
    """Return a 303 redirect to `path`, so that reloading the page does not repeat a POST."""
    return RedirectResponse(path, 303)


def build_download_response(text: str, filename: str, media_type: str) -> Response:
    """Return `text` as an attachment with `filename` and `media_type`."""
    headers = {**_SECURITY_HEADERS, "Content-Disposition": f'attachment; filename="{filename}"'}
    return Response(text, 200, headers, media_type)
