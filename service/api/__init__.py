"""The JSON API under `/api/v1`, with one module for each resource.

The docstrings of request and response models are published in the OpenAPI document, as is the docstring of a
route that sets no `description`. Routes set `operation_id` and `summary` so that renaming a function does not
change the document.
"""

from fastapi import FastAPI

from service.api import answers, ask, entries, push, sources
from service.http.problems import PROBLEM_MEDIA_TYPE, ProblemDocument


def add_api_routes(app: FastAPI) -> None:
    """Add the API routes to `app`, and document their error responses as problem documents."""
    content = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": f"#/components/schemas/{ProblemDocument.__name__}"}}}
    error_response = {"description": "An RFC 9457 problem document.", "content": content}
    for module in (ask, answers, entries, sources, push):
        app.include_router(
            module.router, prefix="/api/v1", responses={"4XX": error_response, "503": error_response}
        )
