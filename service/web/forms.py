"""Parses the query form and the filter parameters of the web pages."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Request
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, QueryParams, UploadFile

from indexer.formats.decoding import decode_text
from kb.errors import CasebookError
from kb.paste import MAX_PASTE_BYTES
from service.models.filters import Filters

MAX_UPLOADED_FILES = 20
# The name of the form field or query parameter for each attribute of Filters.
_PARAMETERS_BY_ATTRIBUTE = {"sources": "source", "kinds": "kind", "statuses": "status"}


@dataclass(frozen=True, slots=True)
class QueryForm:
    """A submitted query form."""

    # The content of the text area, which is restored if the query is rejected.
    input_text: str
    # The text to look up, including the content of the uploaded files.
    query_text: str
    filters: Filters
    conversation_id: str | None


def build_filter_query(filters: Filters, **extra_parameters: object) -> str:
    """Return a URL query string that encodes `filters` and `extra_parameters`."""
    parameters = {
        parameter: getattr(filters, attribute) for attribute, parameter in _PARAMETERS_BY_ATTRIBUTE.items()
    }
    return urlencode(parameters | extra_parameters, doseq=True)


def _parse_filters(parameters: FormData | QueryParams) -> Filters:
    """Return the filters in `parameters`, ignoring empty values. Raises CasebookError if one is invalid."""
    values_by_attribute = {
        attribute: [value for value in parameters.getlist(parameter) if value]
        for attribute, parameter in _PARAMETERS_BY_ATTRIBUTE.items()
    }
    try:
        return Filters.model_validate(values_by_attribute)
    except ValidationError as error:
        first_error = error.errors()[0]
        raise CasebookError(f"The filter on {first_error['loc'][0]}: {first_error['msg']}.") from error


async def _parse_url_filters(request: Request) -> Filters:
    """Return the filters in the query string of `request`."""
    return _parse_filters(request.query_params)


async def _parse_query_form(request: Request) -> QueryForm:
    """Parse the query form in the body of `request`, and decode its uploaded files."""
    # FastAPI's Form parameters are limited to 1 MiB, and a pasted log may be larger.
    async with request.form(max_files=MAX_UPLOADED_FILES, max_part_size=MAX_PASTE_BYTES) as form:
        fields = {name: value for name, value in form.items() if isinstance(value, str)}
        uploads = [await file.read() for file in form.getlist("file") if isinstance(file, UploadFile)]
    file_texts = [await run_in_threadpool(decode_text, content) for content in uploads if content]
    input_text = fields.get("text", "")
    # `say` is the preset text of a button. Files precede the input text to preserve their line numbers.
    query_text = fields.get("say") or "\n".join(text for text in [*file_texts, input_text] if text)
    return QueryForm(input_text, query_text, _parse_filters(form), fields.get("conversation") or None)


FiltersDep = Annotated[Filters, Depends(_parse_url_filters)]
QueryFormDep = Annotated[QueryForm, Depends(_parse_query_form)]
