"""Define the scope of a request: the principal's permissions combined with the requested filters."""

from dataclasses import dataclass

from kb.entries import Kind, Status


@dataclass(frozen=True, slots=True)
class Scope:
    """Restrict the entries that a search, a duplicate collapse or a read can return.

    A field that is None allows every value, and an empty set allows none.
    """

    sources: frozenset[str] | None = None
    kinds: frozenset[Kind] | None = None
    statuses: frozenset[Status] | None = None


UNRESTRICTED_SCOPE = Scope()
