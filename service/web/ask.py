"""The home page with the query form, and the route that handles the form."""

from contextlib import suppress
from datetime import UTC, datetime

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from kb.errors import CasebookError, NotFoundError
from service.application import Application
from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.models.filters import Filters
from service.models.principal import Principal
from service.models.turn import Turn
from service.web.answers import render_answer_page
from service.web.examples import select_example_queries
from service.web.forms import FiltersDep, QueryFormDep, build_filter_query
from service.web.rendering import build_redirect, render_page

MAX_RECENT_LOOKUPS = 5

router = APIRouter()


@router.get("/")
def show_home_page(
    application: ApplicationDep, principal: PrincipalDep, filters: FiltersDep, deleted: bool = False
) -> HTMLResponse:
    """Render the query form with `filters` selected. `deleted` confirms that a conversation was deleted."""
    return _render_query_page(application, principal, filters, was_deleted=deleted)


@router.post("/ask")
def submit_query(application: ApplicationDep, principal: PrincipalDep, form: QueryFormDep) -> Response:
    """Answer the query in `form` and redirect to the answer, or render the form again with the error."""
    filters = form.filters
    try:
        answer = application.answer_message(
            form.query_text, principal, filters=filters, conversation=form.conversation_id
        )
    except CasebookError as error:
        conversation_id = None if isinstance(error, NotFoundError) else form.conversation_id
        return _render_query_page(
            application, principal, filters, form.input_text, str(error), conversation_id
        )
    with suppress(NotFoundError):
        if application.get_turn(answer.id, principal).text is not None:
            return build_redirect(f"/answers/{answer.id}?{build_filter_query(filters)}".rstrip("?"))
    # The paste was not stored, so only this response can show the errors that were parsed from it.
    turn = Turn(None, answer, datetime.now(UTC), False, principal.name)
    return render_answer_page(application, principal, [turn], filters)


def _render_query_page(
    application: Application,
    principal: Principal,
    filters: Filters,
    input_text: str = "",
    error_message: str | None = None,
    conversation_id: str | None = None,
    was_deleted: bool = False,
) -> HTMLResponse:
    """Render the query form, prefilled with `input_text`. The status is 422 if `error_message` is set."""
    return render_page(
        "ask.html",
        422 if error_message else 200,
        principal=principal,
        filters=filters,
        input_text=input_text,
        error_message=error_message,
        conversation_id=conversation_id,
        was_deleted=was_deleted,
        sources=application.summarize_sources(principal.scope),
        examples=select_example_queries(application, principal.scope),
        recent_turns=_list_recent_lookups(application, principal),
        retention_days=application.paste_retention_days,
    )


def _list_recent_lookups(application: Application, principal: Principal) -> list[Turn]:
    """Return the recent lookups of `principal`, keeping only the latest one for each first error line."""
    turns_by_error_line: dict[str, Turn] = {}
    for turn in application.list_recent_turns(principal, MAX_RECENT_LOOKUPS):
        if error_lines := turn.answer.error.lines:
            turns_by_error_line.setdefault(error_lines[0].text, turn)
    return list(turns_by_error_line.values())
