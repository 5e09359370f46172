"""The route that lists sources. Only the command line can add one, since that reads any path or URL."""

from fastapi import APIRouter

from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.source_view import SourceView, list_source_views

router = APIRouter(tags=["Sources"])


@router.get(
    "/sources",
    operation_id="sources_api_v1_sources_get",
    summary="Sources",
    description="The sources that the caller may see, with their size and last full sync.",
)
def list_sources(application: ApplicationDep, principal: PrincipalDep) -> list[SourceView]:
    """Return the sources that `principal` may read."""
    return list_source_views(application, principal)
