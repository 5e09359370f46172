"""Routes that answer one query or a batch of queries."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from indexer.formats.decoding import decode_text
from kb.errors import CasebookError, UnavailableError
from service.api import examples
from service.application import Application
from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.http.body_limit import exceeds_json_structure_limit
from service.http.problems import ProblemDocument, build_error_response
from service.models.answer import Answer
from service.models.filters import Filters
from service.models.limits import DEFAULT_LIMIT, MAX_MATCHES
from service.models.principal import Principal
from service.rendering.markdown import render_answer_markdown
from service.source_view import validate_filters

MAX_BATCH_QUESTIONS = 100

router = APIRouter(tags=["Ask"])


# The request body of `submit_query`.
class Question(BaseModel, json_schema_extra={"examples": [{"text": examples.LOG}]}):
    text: str = Field(description="An error, a log or a question.")
    limit: int = Field(default=DEFAULT_LIMIT, ge=1, le=MAX_MATCHES, description="The most matches.")
    conversation: str | None = Field(default=None, description="That of an earlier answer, to follow it up.")
    filters: Filters | None = None


# The request body of `submit_query_batch`.
class Batch(BaseModel, json_schema_extra={"examples": [examples.BATCH]}):
    questions: list[Question] = Field(max_length=MAX_BATCH_QUESTIONS)


@dataclass(frozen=True, slots=True)
class Result:
    """The answer to one question of a batch, or why it was refused."""

    answer: Answer | None = None
    problem: ProblemDocument | None = None


@dataclass(frozen=True, slots=True)
class Results:
    """In the order of the questions."""

    results: list[Result]


async def _read_request_body(request: Request, _: PrincipalDep) -> bytes:
    """Return the body of `request`. The unused dependency rejects an unauthenticated caller first."""
    return await request.body()


@router.post(
    "/ask",
    response_model=Answer,
    responses={200: {"content": {"application/json": {"example": examples.ANSWER}, "text/markdown": {}}}},
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {
                    "schema": {"$ref": "#/components/schemas/Question"},
                    "examples": examples.QUESTIONS,
                },
                "text/plain": {"schema": {"type": "string"}, "example": examples.LOG},
            },
        }
    },
    operation_id="ask_api_v1_ask_post",
    summary="Ask",
    description=(
        "Find the matching case, thread or doc, with its fix quoted and cited. Send JSON, or the log itself."
    ),
)
def submit_query(
    application: ApplicationDep,
    principal: PrincipalDep,
    body: Annotated[bytes, Depends(_read_request_body)],
    content_type: Annotated[str, Header(include_in_schema=False)] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_MATCHES, description="Unless the body says.")] = DEFAULT_LIMIT,
    source: Annotated[tuple[str, ...], Query(description="Look only here, unless the body says.")] = (),
    format: Literal["json", "markdown"] = "json",
) -> Response:
    """Answer the query in `body`, which is JSON or a raw log, and return the answer in `format`.

    `limit` and `source` apply only if `body` sets no limit or filters.
    """
    media_type = content_type.partition(";")[0].strip().lower()
    question = _parse_question(body, media_type)
    if "limit" not in question.model_fields_set:
        question.limit = limit
    if source and not question.filters:
        question.filters = Filters(sources=list(source))
    answer = _answer_question(question, application, principal)
    if format == "markdown":
        return Response(render_answer_markdown(answer), media_type="text/markdown")
    # Serialize here, because FastAPI would wait for a second worker thread only to revalidate `answer`.
    return Response(to_json(answer), media_type="application/json")


@router.post(
    "/ask/batch",
    operation_id="ask_batch_api_v1_ask_batch_post",
    summary="Ask Batch",
    description="Look up as many as 100 pastes. One that is refused does not fail the others.",
)
def submit_query_batch(batch: Batch, application: ApplicationDep, principal: PrincipalDep) -> Results:
    """Return an answer or a problem document for each question in `batch`, in order."""
    return Results([_build_batch_result(question, application, principal) for question in batch.questions])


def _parse_question(body: bytes, media_type: str) -> Question:
    """Parse `body` as a JSON question or as a raw log, depending on `media_type`."""
    if media_type.startswith("multipart/"):
        raise HTTPException(415, "Send the log as the body itself: curl --data-binary @build.log")
    # Use `json.loads`, because pydantic's parser rejects the lone surrogate of a log truncated in an emoji.
    if media_type.endswith(("/json", "+json")):
        try:
            return Question.model_validate(json.loads(body if body.isascii() else decode_text(body)))
        except ValidationError as error:
            field_errors = [
                field_error | {"loc": ("body", *field_error["loc"])}
                for field_error in error.errors(include_input=False)
            ]
            raise RequestValidationError(field_errors) from error
        except (ValueError, RecursionError) as error:
            raise CasebookError(f"The body is not valid JSON: {error}. Send a log as text/plain.") from error
    text = decode_text(body)
    # By default, curl sends both logs and JSON with the form media type, so try JSON first.
    if media_type != "text/plain" and not exceeds_json_structure_limit(body):
        with suppress(ValueError, RecursionError):
            return Question.model_validate(json.loads(text), extra="forbid")
    return Question(text=text)


def _answer_question(question: Question, application: Application, principal: Principal) -> Answer:
    """Validate the filters of `question`, and return its answer for `principal`."""
    filters = validate_filters(question.filters, application, principal)
    return application.answer_message(
        question.text, principal, limit=question.limit, filters=filters, conversation=question.conversation
    )


def _build_batch_result(question: Question, application: Application, principal: Principal) -> Result:
    """Return the answer to `question`, or a problem document if it is rejected.

    UnavailableError is not specific to one question, so it fails the whole batch.
    """
    try:
        return Result(answer=_answer_question(question, application, principal))
    except UnavailableError:
        raise
    except CasebookError as error:
        response = build_error_response(error)
        return Result(problem=ProblemDocument(**json.loads(bytes(response.body))))
