"""Routes that list and retrieve entries."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from kb.entries import Entry, Kind, Status
from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.models.entry_view import EntryView, build_entry_view
from service.models.filters import Filters
from service.source_view import validate_filters

MAX_PAGE_ENTRIES = 500

router = APIRouter(tags=["Entries"])


# One item of an EntryPage.
@dataclass(frozen=True, slots=True)
class EntrySummary:
    id: str
    kind: Kind
    source: str
    title: str
    url: str
    status: Status
    date: str | None


@dataclass(frozen=True, slots=True)
class EntryPage:
    """`next` is the `after` of the following page, and null on the last."""

    entries: list[EntrySummary]
    next: int | None


@router.get(
    "/entries",
    operation_id="entries_api_v1_entries_get",
    summary="Entries",
    description=(
        "With `url`, the one entry at that address: of several, the curated one. Without, a page of the list."
    ),
)
def list_entries(
    application: ApplicationDep,
    principal: PrincipalDep,
    url: Annotated[
        str | None, Query(examples=["https://github.com/aws-neuron/aws-neuron-sdk/issues/823"])
    ] = None,
    source: Annotated[tuple[str, ...], Query()] = (),
    kind: Annotated[tuple[Kind, ...], Query()] = (),
    status: Annotated[tuple[Status, ...], Query()] = (),
    after: Annotated[int, Query(ge=0, lt=2**31, description="The `next` of the page before.")] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ENTRIES)] = 100,
) -> EntryView | EntryPage:
    """Return the entry at `url` if it is given, otherwise up to `limit` entries after the cursor `after`.

    `source`, `kind` and `status` filter the entries in both cases.
    """
    filters = Filters(sources=list(source), kinds=list(kind), statuses=list(status))
    validate_filters(filters, application, principal)
    scope = filters.restrict_scope(principal.scope)
    if url is not None:
        return build_entry_view(application.get_entry(url, scope))
    # The extra entry shows whether there is a next page.
    stored_entries = application.list_entries(scope, limit + 1, after=after)
    page_entries = stored_entries[:limit]
    next_cursor = page_entries[-1].revision_id if len(stored_entries) > limit else None
    summaries = [_build_entry_summary(stored.id, stored.source, stored.entry) for stored in page_entries]
    return EntryPage(summaries, next_cursor)


@router.get(
    "/entries/{id}",
    operation_id="entry_api_v1_entries__id__get",
    summary="Entry",
    description="The whole entry, by the `id` that a match or the list gives.",
)
def get_entry(id: str, application: ApplicationDep, principal: PrincipalDep) -> EntryView:
    """Return the entry `id` if `principal` may read it."""
    return build_entry_view(application.get_entry(id, principal.scope))


def _build_entry_summary(entry_id: str, source_name: str, entry: Entry) -> EntrySummary:
    return EntrySummary(entry_id, entry.kind, source_name, entry.title, entry.url, entry.status, entry.date)
