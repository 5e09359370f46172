"""The curation dashboard: usage statistics, unanswered errors, exports and case drafts."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from pydantic import BeforeValidator

from service.auth.dependencies import AdminDep, ApplicationDep
from service.web.charts import build_stacked_chart
from service.web.rendering import build_download_response, render_page

# The chart's series, from the bottom up. Each key is an attribute of a day's usage, and a CSS class.
OUTCOME_LABELS = {
    "confirmed_helpful": "Confirmed helpful",
    "fix_offered": "Fix offered",
    "known_unfixed": "Known but unfixed",
    "unknown": "Unknown",
}

# Browsers submit a cleared date field as an empty string.
OptionalDate = Annotated[date | None, BeforeValidator(lambda value: value or None)]

router = APIRouter(prefix="/curate")


@router.get("")
def show_dashboard(
    application: ApplicationDep, principal: AdminDep, start: OptionalDate = None, end: OptionalDate = None
) -> HTMLResponse:
    """Render the usage statistics for the period from `start` to `end`."""
    usage = application.usage
    days = usage.get_daily_counts(principal, start, end)
    return render_page(
        "curate.html",
        principal=principal,
        days=days,
        outcome_labels=OUTCOME_LABELS,
        chart=build_stacked_chart([[getattr(day, outcome) for outcome in OUTCOME_LABELS] for day in days]),
        spiking_errors=usage.list_spiking_errors(principal),
        unanswered_errors=usage.list_unanswered_errors(principal, start, end),
        most_hit_entries=usage.list_most_hit_entries(principal, start, end),
        downvoted_entries=usage.list_downvoted_entries(principal, start, end),
    )


@router.get("/questions.csv")
def export_questions(
    application: ApplicationDep, principal: AdminDep, start: OptionalDate = None, end: OptionalDate = None
) -> Response:
    """Return the questions from `start` to `end` as a CSV download."""
    return build_download_response(
        application.usage.export_csv(principal, start, end), "questions.csv", "text/csv"
    )


@router.get("/feedback.jsonl")
def export_feedback(application: ApplicationDep, principal: AdminDep) -> Response:
    """Return the feedback as a download of labelled queries for `casebook eval`."""
    json_lines = "".join(application.usage.export_labelled_queries(principal))
    return build_download_response(json_lines, "feedback.jsonl", "application/x-ndjson")


@router.get("/drafts/{answer_id}")
def show_draft(answer_id: str, application: ApplicationDep, principal: AdminDep) -> HTMLResponse:
    """Render a case draft for the paste of the answer `answer_id`."""
    draft = application.usage.draft_case(answer_id, principal)
    return render_page("draft.html", principal=principal, answer_id=answer_id, draft=draft)


@router.get("/drafts/{answer_id}/case.md")
def download_draft(answer_id: str, application: ApplicationDep, principal: AdminDep) -> Response:
    """Return a case draft for the paste of the answer `answer_id`, as a Markdown download."""
    return build_download_response(
        application.usage.draft_case(answer_id, principal), "case.md", "text/markdown"
    )
