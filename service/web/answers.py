"""Routes for a stored answer: its page, its shared page, feedback, summary and deletion."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from service.application import Application
from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.models.answer import Answer
from service.models.filters import Filters
from service.models.principal import Principal
from service.models.turn import Turn
from service.web.forms import FiltersDep, build_filter_query
from service.web.markdown import resolve_http_url
from service.web.rendering import build_redirect, render_page
from service.web.templating import build_entry_path

router = APIRouter()


@router.get("/answers/{answer_id}")
def show_answer(
    answer_id: str, application: ApplicationDep, principal: PrincipalDep, filters: FiltersDep, voted: str = ""
) -> HTMLResponse:
    """Render the answer `answer_id`, with its paste and earlier turns if `principal` may read them.

    `voted` is the ID of the match that just received feedback, if any.
    """
    turn = application.get_turn(answer_id, principal)
    if turn.text is None or turn.answer.conversation is None:
        return render_page("shared.html", principal=principal, answer=turn.answer, voted_match_id=voted)
    turns = application.get_conversation(turn.answer.conversation, principal)
    turn_index = next((index for index, other in enumerate(turns) if other.answer.id == answer_id), 0)
    latest_answer_id = turns[-1].answer.id
    newer_answer_id = latest_answer_id if latest_answer_id != answer_id else None
    return render_answer_page(
        application, principal, [*turns[:turn_index], turn], filters, voted, newer_answer_id
    )


@router.get("/a/{answer_id}")
def show_shared_answer(answer_id: str, application: ApplicationDep, principal: PrincipalDep) -> HTMLResponse:
    """Render the matches of the answer `answer_id` that `principal` may read, without the paste."""
    answer = application.get_shared_answer(answer_id, principal.scope)
    return render_page("shared.html", principal=principal, answer=answer, voted_match_id="")


@router.post("/answers/{answer_id}/feedback")
def submit_feedback(
    answer_id: str,
    match: Annotated[str, Form()],
    helped: Annotated[bool, Form()],
    application: ApplicationDep,
    principal: PrincipalDep,
) -> RedirectResponse:
    """Record whether `match` `helped`, and redirect to the page of the answer `answer_id`."""
    application.record_feedback(answer_id, match, helped, principal)
    return build_redirect(f"/answers/{answer_id}?voted={match}#voted")


@router.post("/answers/{answer_id}/summary")
def stream_summary(answer_id: str, application: ApplicationDep, principal: PrincipalDep) -> StreamingResponse:
    """Stream a summary of the answer `answer_id`. The method is POST because it calls a language model."""
    answer = application.get_turn(answer_id, principal).answer
    return StreamingResponse(_generate_summary_lines(application, answer), media_type="application/x-ndjson")


@router.post("/conversations/{conversation}/delete")
def delete_conversation(
    conversation: str, application: ApplicationDep, principal: PrincipalDep
) -> RedirectResponse:
    """Delete the pastes and messages of `conversation`, and redirect to the home page."""
    application.delete_conversation(conversation, principal)
    return build_redirect("/?deleted=true")


def render_answer_page(
    application: Application,
    principal: Principal,
    turns: Sequence[Turn],
    filters: Filters,
    voted_match_id: str = "",
    newer_answer_id: str | None = None,
) -> HTMLResponse:
    """Render the answer of the last of `turns`, with the earlier turns above it.

    `newer_answer_id` is the conversation's latest answer, or None if that is the answer being rendered.
    """
    *earlier_turns, current_turn = turns
    answer = current_turn.answer
    excerpt = next((turn.text for turn in reversed(turns) if not turn.is_follow_up), None)
    return render_page(
        "answer.html",
        principal=principal,
        earlier_turns=earlier_turns,
        turn=current_turn,
        answer=answer,
        newer_answer_id=newer_answer_id,
        excerpt=excerpt,
        issue_reports=[
            application.build_issue_report(failure, excerpt) for failure in _split_by_failure(answer)
        ],
        is_summary_enabled=application.summary_generator.is_enabled,
        filters=filters,
        filter_query=build_filter_query(filters),
        sources=application.summarize_sources(principal.scope),
        voted_match_id=voted_match_id,
    )


def _generate_summary_lines(application: Application, answer: Answer) -> Iterator[str]:
    """Yield one JSON line for each sentence of the summary of `answer`."""
    for sentence in application.summary_generator.stream_summary(answer):
        links = [
            resolve_http_url(citation.url) or build_entry_path(answer.matches[0].id)
            for citation in sentence.citations
        ]
        yield json.dumps({"text": sentence.text, "caution": sentence.caution, "links": links}) + "\n"


def _split_by_failure(answer: Answer) -> list[Answer]:
    """Return `answer`, then a copy for each of its other failures, so that each gets its own issue report."""
    other_answers = [
        replace(answer, error=failure.error, matches=failure.matches, other_failures=())
        for failure in answer.other_failures
    ]
    return [answer, *other_answers]
