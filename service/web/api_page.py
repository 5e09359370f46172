"""The Swagger UI page for the OpenAPI document. All of its assets are served locally."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from service.auth.dependencies import PrincipalDep
from service.web.rendering import render_page

router = APIRouter()

# Swagger UI loads its icons from `data:` URLs.
_CSP_OVERRIDES = {"img-src": "'self' data:"}


@router.get("/docs")
def show_api_reference(request: Request, principal: PrincipalDep) -> HTMLResponse:
    """Render Swagger UI. The `principal` dependency only enforces authentication."""
    return render_page("api.html", csp_overrides=_CSP_OVERRIDES, openapi_url=request.app.openapi_url)
