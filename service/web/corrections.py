"""Routes that create, list and undo corrections. Administrators only."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel

from kb.errors import CasebookError
from service.application import Application
from service.auth.dependencies import AdminDep, ApplicationDep
from service.models.correction import Correction, CorrectionKind
from service.models.principal import Principal
from service.web.rendering import build_redirect, render_page

CORRECTION_KIND_LABELS: dict[CorrectionKind, str] = {
    "hide-entry": "Entry hidden",
    "hide-step": "Step hidden",
    "pick-fix": "Comment picked as the fix",
    "not-this-error": "Not this error",
    "notice": "Notice pinned",
}

router = APIRouter(prefix="/curate/corrections")


class CorrectionForm(BaseModel):
    """The fields of all correction forms. `answer` is the ID of the answer to link back to, if any."""

    kind: CorrectionKind = "notice"
    entry: str = ""
    step: str = ""
    comment: str = ""
    error: str = ""
    notice: str = ""
    hours: float = 24
    internal: bool = False
    answer: str = ""


@router.get("")
def show_corrections(
    application: ApplicationDep, principal: AdminDep, changed: int | None = None, answer: str = ""
) -> HTMLResponse:
    """Render the correction log, with a confirmation of the correction `changed` and a link to `answer`."""
    return _render_corrections_page(application, principal, CorrectionForm(answer=answer), changed)


@router.post("")
def submit_correction(
    application: ApplicationDep, principal: AdminDep, form: Annotated[CorrectionForm, Form()]
) -> Response:
    """Create the correction in `form` and redirect to the log, or render the form again with the error."""
    try:
        correction = _create_correction(application, principal, form)
    except CasebookError as error:
        return _render_corrections_page(application, principal, form, error_message=str(error))
    return build_redirect(f"{router.prefix}?{urlencode({'changed': correction.id, 'answer': form.answer})}")


@router.post("/{correction}/undo")
def undo_correction(correction: int, application: ApplicationDep, principal: AdminDep) -> RedirectResponse:
    """Undo the correction whose ID is `correction`, and redirect to the log."""
    application.corrections.undo_correction(correction, principal)
    return build_redirect(f"{router.prefix}?changed={correction}")


def _create_correction(application: Application, principal: Principal, form: CorrectionForm) -> Correction:
    """Create a correction of the type `form.kind`, on behalf of `principal`."""
    corrections = application.corrections
    match form.kind:
        case "hide-entry":
            return corrections.hide_entry(form.entry, principal)
        case "hide-step":
            return corrections.hide_step(form.entry, form.step, principal)
        case "pick-fix":
            return corrections.pick_fix(form.entry, form.comment, principal)
        case "not-this-error":
            return corrections.exclude_error(form.entry, form.error, principal)
        case "notice":
            return corrections.pin_notice(
                form.error, form.notice, principal, hours=form.hours, internal=form.internal
            )


def _render_corrections_page(
    application: Application,
    principal: Principal,
    form: CorrectionForm,
    changed_id: int | None = None,
    error_message: str | None = None,
) -> HTMLResponse:
    """Render `form` above the correction log. The status is 422 if `error_message` is set.

    `changed_id` identifies the correction that was just created or undone.
    """
    corrections = application.corrections.list_corrections(principal)
    changed_correction = next((correction for correction in corrections if correction.id == changed_id), None)
    return render_page(
        "corrections.html",
        422 if error_message else 200,
        principal=principal,
        corrections=corrections,
        changed_correction=changed_correction,
        hidden_entry_ids=application.list_hidden_entry_ids(),
        kind_labels=CORRECTION_KIND_LABELS,
        form=form,
        error_message=error_message,
    )
