"""The search widget that other sites embed in an iframe."""

import re
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse
from pydantic import field_validator

from indexer.settings import Settings
from kb.errors import CasebookError, NotFoundError
from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.web.forms import QueryFormDep
from service.web.rendering import render_page

EMBED_PATH = "/embed"
MAX_WIDGET_MATCHES = 3
_ORIGIN_PATTERN = re.compile(r"https?://[a-z0-9.-]+(?::\d+)?")

router = APIRouter()


class EmbedSettings(Settings):
    """The `CASEBOOK_*` setting that lists the origins that may embed the widget."""

    # Separated by commas or spaces. An empty value disables the widget.
    embed_origins: str = ""

    @field_validator("embed_origins")
    @classmethod
    def _normalize_origins(cls, value: str) -> str:
        """Validate the origins in `value`, and return them in the syntax of a CSP source list."""
        origins = [origin.rstrip("/") for origin in value.lower().replace(",", " ").split()]
        for origin in origins:
            if not _ORIGIN_PATTERN.fullmatch(origin):
                raise ValueError(f'"{origin}" is not an origin such as https://docs.example')
        return " ".join(origins)

    @property
    def csp_overrides(self) -> dict[str, str]:
        """The content security policy directive that allows framing. Empty if the widget is disabled."""
        return {"frame-ancestors": self.embed_origins} if self.embed_origins else {}


async def _get_csp_overrides(request: Request) -> dict[str, str]:
    """Return the widget's CSP overrides for the app of `request`. Raises NotFound if it is disabled."""
    settings: EmbedSettings = request.app.state.embed_settings
    if not settings.csp_overrides:
        raise NotFoundError("No site may embed the search box. CASEBOOK_EMBED_ORIGINS names those that may.")
    return settings.csp_overrides


CspOverridesDep = Annotated[dict[str, str], Depends(_get_csp_overrides)]


@router.get(EMBED_PATH)
def show_widget(principal: PrincipalDep, csp_overrides: CspOverridesDep) -> HTMLResponse:
    """Render the widget with an empty form. The `principal` dependency only enforces authentication."""
    return render_page(
        "embed.html", csp_overrides=csp_overrides, input_text="", error_message=None, answer=None
    )


@router.post(EMBED_PATH)
def submit_widget_query(
    application: ApplicationDep, principal: PrincipalDep, csp_overrides: CspOverridesDep, form: QueryFormDep
) -> HTMLResponse:
    """Render the widget with the answer to the query in `form`, or with the error if it is rejected."""
    try:
        answer = application.answer_message(form.query_text, principal, limit=MAX_WIDGET_MATCHES)
    except CasebookError as error:
        return render_page(
            "embed.html",
            422,
            csp_overrides,
            input_text=form.input_text,
            error_message=str(error),
            answer=None,
        )
    return render_page(
        "embed.html",
        csp_overrides=csp_overrides,
        # Omit the administrator controls, because the embedding site could use them for clickjacking.
        principal=replace(principal, is_admin=False),
        input_text=form.input_text,
        error_message=None,
        answer=answer,
        issue_report=application.build_issue_report(answer),
        voted_match_id="",
    )
