"""Detect a source's type from its location, and dispatch to that type's locator and reader.

To add a source type, write one module and add one line to `_SOURCE_TYPES`. Modules are imported on first use.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from urllib.parse import urlsplit

from indexer.models.source_events import Source, SourceEventStream, SyncState
from indexer.settings import TrackerSettings
from kb.errors import CasebookError


@dataclass(frozen=True, slots=True)
class _SourceType:
    """Register the functions for the locations that match `location_pattern`.

    `locator` and `reader` are `module:function` references relative to this package. They implement
    `locate_source` and `read_source`.
    """

    location_pattern: str
    locator: str
    reader: str
    # A reader that writes nothing to disk takes TrackerSettings instead of a workspace.
    takes_workspace: bool = True


_SOURCE_TYPES = (
    _SourceType(r"builtin:", "builtin:locate_builtin", "builtin:read_builtin"),
    _SourceType(r"github:", "trackers:locate_github", "github:read_github", takes_workspace=False),
    _SourceType(r"jira:", "trackers:locate_jira", "jira:read_jira", takes_workspace=False),
    _SourceType(r"pushed:", "pushed:locate_pushed", "pushed:read_pushed", takes_workspace=False),
    _SourceType(r"[a-z][a-z0-9+]+://|[\w.-]+@[\w.-]+:", "git:locate_git", "git:read_git"),
    _SourceType(r"", "local:locate_path", "local:read_path"),
)


def locate_source(raw_location: str) -> tuple[str, str]:
    """Return the default source name and the normalized location for the user input `raw_location`."""
    if not raw_location.strip():
        raise CasebookError("The source is empty. Name a folder, a file, a git URL or github:owner/repo.")
    reject_url_credentials(raw_location.removeprefix("jira:").removeprefix("github:"))
    locator = resolve_name(f"{__name__}.{_detect_source_type(raw_location).locator}")
    name, location = locator(raw_location)
    return name, location


def read_source(
    source: Source, sync_state: SyncState, workspace: Path, settings: TrackerSettings | None = None
) -> SourceEventStream:
    """Yield the events that update `sync_state` to the current content of `source`.

    `workspace` is a directory that only this source uses. If `settings` is None, a tracker's reader takes
    its token from the environment.
    """
    source_type = _detect_source_type(source.location)
    reader = resolve_name(f"{__name__}.{source_type.reader}")
    if source_type.takes_workspace:
        yield from reader(source, sync_state, workspace)
    else:
        yield from reader(source, sync_state, settings or TrackerSettings())


def reject_url_credentials(url: str) -> None:
    """Raise CasebookError if `url` may contain a credential, because URLs are stored and cited.

    The error message does not include `url`.
    """
    if "://" not in url:
        return
    try:
        parts = urlsplit(url)
    except ValueError:
        raise CasebookError("The address is not a valid URL. Check its host name.") from None
    # An SSH user name, nearly always `git`, is not a secret. An HTTP user name is often a token.
    if parts.password or parts.query or (parts.username and "ssh" not in parts.scheme):
        raise CasebookError(
            "The address holds a user name, password or query, which would be stored and shown in "
            "citations. Leave it out: git uses your credential helper or SSH key, and trackers take "
            "their token from the settings."
        )


def _detect_source_type(location: str) -> _SourceType:
    return next(
        source_type
        for source_type in _SOURCE_TYPES
        if re.match(source_type.location_pattern, location, re.IGNORECASE)
    )
