"""Pages that list sources and entries, and the page of one entry."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.web.forms import FiltersDep, build_filter_query
from service.web.rendering import render_page

PAGE_SIZE = 50

router = APIRouter()


@router.get("/sources")
def show_sources(application: ApplicationDep, principal: PrincipalDep) -> HTMLResponse:
    """Render the sources that `principal` may read."""
    sources = application.summarize_sources(principal.scope)
    return render_page("sources.html", principal=principal, sources=sources)


@router.get("/entries")
def show_entries(
    application: ApplicationDep,
    principal: PrincipalDep,
    filters: FiltersDep,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> HTMLResponse:
    """Render one page of the entries that match `filters`, starting after the revision ID `after`."""
    # The extra entry shows whether there is a next page.
    stored_entries = application.list_entries(
        filters.restrict_scope(principal.scope), PAGE_SIZE + 1, after=after
    )
    page_entries = stored_entries[:PAGE_SIZE]
    has_next_page = len(stored_entries) > PAGE_SIZE
    return render_page(
        "entries.html",
        principal=principal,
        entries=page_entries,
        next_page_query=build_filter_query(filters, after=page_entries[-1].revision_id)
        if has_next_page
        else None,
        filters=filters,
        sources=application.summarize_sources(principal.scope),
    )


@router.get("/entries/{entry_id}")
def show_entry(entry_id: str, application: ApplicationDep, principal: PrincipalDep) -> HTMLResponse:
    """Render the entry `entry_id` if `principal` may read it."""
    stored_entry = application.get_entry(entry_id, principal.scope)
    return render_page("entry.html", principal=principal, stored_entry=stored_entry, entry=stored_entry.entry)
