"""The filters with which a caller restricts a search."""

from pydantic import BaseModel

from indexer.models.scope import Scope
from kb.entries import Kind, Status


class Filters(BaseModel, frozen=True, extra="forbid"):
    """An empty list filters nothing."""

    sources: list[str] = []
    kinds: list[Kind] = []
    statuses: list[Status] = []

    def restrict_scope(self, allowed_scope: Scope) -> Scope:
        """Return the intersection of these filters with `allowed_scope`, which they can never widen."""
        sources = frozenset(self.sources) or allowed_scope.sources
        if sources and allowed_scope.sources is not None:
            sources &= allowed_scope.sources
        return Scope(sources, frozenset(self.kinds) or None, frozenset(self.statuses) or None)
