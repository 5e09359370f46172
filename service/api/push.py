"""Routes through which another tool adds, replaces and deletes the entries of a pushed source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path

from indexer.models.source_events import SourceEventStream, SyncState
from indexer.sources.pushed import is_pushed, replace_entries
from kb.entries import Entry
from kb.errors import CasebookError, NotFoundError
from service.api.push_models import Push
from service.application import Application
from service.auth.dependencies import AdminDep, ApplicationDep
from service.models.principal import Principal

# Long enough to wait for another push to release the lock. During a sync, the caller is told to retry.
LOCK_TIMEOUT_SECONDS = 3

SourceName = Annotated[
    str, Path(description="A source made by `casebook add pushed:NAME`.", examples=["helpdesk"])
]

router = APIRouter(tags=["Sources"])


@dataclass(frozen=True, slots=True)
class Changes:
    """In entries. A page of a manual is one entry a section."""

    added: int
    changed: int
    removed: int


@router.post(
    "/sources/{name}/entries",
    operation_id="push_entries_api_v1_sources__name__entries_post",
    summary="Push Entries",
    description=(
        "Add or replace entries by key, searchable when this returns. If one is faulty, none is stored."
    ),
)
def push_entries(name: SourceName, push: Push, application: ApplicationDep, principal: AdminDep) -> Changes:
    """Store the items of `push` in the source `name`, replacing those with the same keys."""
    _require_pushed_source(name, application, principal)
    return _replace_entries(name, push.to_entries_by_key(), application, principal)


@router.delete(
    "/sources/{name}/entries/{key:path}",
    status_code=204,
    operation_id="delete_entry_api_v1_sources__name__entries__key__delete",
    summary="Delete Entry",
    description="Delete what was pushed under a key.",
)
def delete_entry(name: SourceName, key: str, application: ApplicationDep, principal: AdminDep) -> None:
    """Delete the entries that were pushed to the source `name` under `key`."""
    _require_pushed_source(name, application, principal)
    if not _replace_entries(name, {key: []}, application, principal).removed:
        raise NotFoundError(f'"{name}" holds nothing under that key.')


def _require_pushed_source(name: str, application: Application, principal: Principal) -> None:
    """Raise NotFoundError unless `principal` may read the source `name`, and 409 unless it is pushed."""
    sources = {source.name: source for source in application.list_sources(principal.scope)}
    if name not in sources:
        raise NotFoundError("There is no such source. On the server, `casebook add pushed:NAME` makes one.")
    if not is_pushed(sources[name]):
        raise HTTPException(409, f'"{name}" is synced from elsewhere. Push to a `pushed:` source.')


def _replace_entries(
    name: str, entries_by_key: Mapping[str, list[Entry]], application: Application, principal: Principal
) -> Changes:
    """Replace the entries under each key of `entries_by_key` in the source `name`; an empty list deletes."""

    def build_source_events(sync_state: SyncState) -> SourceEventStream:
        # Check again under the lock, because `name` may have been reassigned during the wait.
        _require_pushed_source(name, application, principal)
        new_entries = [entry for entries in entries_by_key.values() for entry in entries]
        return replace_entries(entries_by_key, new_entries, sync_state)

    report = application.apply_source_events(
        name, build_source_events, lock_timeout_seconds=LOCK_TIMEOUT_SECONDS
    )
    messages = [report.error, *(skipped.reason for skipped in report.skipped)]
    errors = [message for message in messages if message]
    if errors:
        raise CasebookError("; ".join(errors))
    return Changes(report.added, report.changed, report.removed)
