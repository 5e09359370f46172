"""Define a source's configuration and the events that its reader yields during a sync."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kb.entries import Entry


@dataclass(frozen=True, slots=True)
class Source:
    """Configure a registered source. The fields are stored as JSON, so none may contain a credential."""

    name: str
    # An absolute path, a git URL, `github:owner/repo`, `jira:https://host` or `builtin:neuron`.
    location: str
    # The URL where the files are published, used in citations. For a Jira export, the site's URL.
    base_url: str | None = None
    # Filters for issue trackers that are read through their API.
    labels: tuple[str, ...] = ()
    state: str | None = None
    jql: str | None = None
    # Whether anonymous callers, Slack guests and readers of a public issue may see its entries.
    public: bool = False


@dataclass(frozen=True, slots=True)
class SyncState:
    """Pass the state that the previous sync stored to a source's reader."""

    # The fingerprint of each file that was read without an error, by file name.
    file_fingerprints: Mapping[str, str] = field(default_factory=dict)
    # The keys of the source's stored entries.
    entry_keys: frozenset[str] = frozenset()
    cursor: str | None = None


@dataclass(frozen=True, slots=True)
class SourceFile:
    """Start a file: the entries that follow are the complete content of the file `name`.

    If `fingerprint` equals the one in the SyncState, no entries follow and the stored ones are kept.
    """

    name: str
    fingerprint: str


@dataclass(frozen=True, slots=True)
class SkippedItem:
    """Report a file or record that produced no entry.

    `is_error` means that it may contain entries that could not be read, so no stored entry of the current
    file is deleted. An empty or unsupported file is not an error.
    """

    location: str
    reason: str
    is_error: bool = True


@dataclass(frozen=True, slots=True)
class EntryDeleted:
    """Report that the entry with `key` was deleted, moved, restricted or filtered out at the source."""

    key: str


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Allow a later sync to resume from `cursor`, once all preceding events are stored."""

    cursor: str


@dataclass(frozen=True, slots=True)
class ListingComplete:
    """Report that the stream listed the entire source, so stored entries that it omitted can be deleted."""


# A stream that cannot continue raises CasebookError. The preceding events are applied, and no other entry
# is deleted.
SourceEventStream = Iterator[Entry | SourceFile | SkippedItem | EntryDeleted | Checkpoint | ListingComplete]
