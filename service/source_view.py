"""The public representation of sources, and validation of source names in filters."""

from dataclasses import dataclass

from kb.errors import CasebookError
from service.application import Application
from service.models.filters import Filters
from service.models.principal import Principal

_MAX_QUOTED_NAME_CHARS = 100


@dataclass(frozen=True, slots=True)
class SourceView:
    """`location` and `errors` may name the server's own files, so they are null but for administrators."""

    name: str
    public: bool
    entries: int
    kinds: dict[str, int]
    synced: str | None
    location: str | None
    errors: tuple[str, ...] | None


def list_source_views(application: Application, principal: Principal) -> list[SourceView]:
    """Return the sources of `application` that `principal` may read."""
    return [
        SourceView(
            name=source.name,
            public=source.public,
            entries=source.entries,
            kinds=source.kinds,
            synced=source.synced,
            location=source.location if principal.is_admin else None,
            errors=source.errors if principal.is_admin else None,
        )
        for source in application.summarize_sources(principal.scope)
    ]


def validate_filters(
    filters: Filters | None, application: Application, principal: Principal
) -> Filters | None:
    """Return `filters`, or raise if they name a source that does not exist or `principal` may not read.

    Otherwise a mistyped name would produce an `unknown` verdict. Both cases raise the same error, which
    therefore does not disclose that a private source exists.
    """
    if not filters or not filters.sources:
        return filters
    visible_names = {source.name for source in application.list_sources(principal.scope)}
    for name in filters.sources:
        if name not in visible_names:
            name_list = ", ".join(sorted(visible_names)) or "none"
            raise CasebookError(
                f'No source is named "{name[:_MAX_QUOTED_NAME_CHARS]}". The sources are: {name_list}.'
            )
    return filters
