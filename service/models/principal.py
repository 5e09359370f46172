"""The identity and permissions of a caller."""

from dataclasses import dataclass

from indexer.models.scope import UNRESTRICTED_SCOPE, Scope
from kb.errors import CasebookError


class Forbidden(CasebookError):
    """The operation requires an administrator."""


@dataclass(frozen=True, slots=True)
class Principal:
    """A caller and the `scope` of entries that it may read.

    `name` identifies the owner of conversations and votes, so it must be unique to a person: `slack:T1:U1`,
    not `guest`.
    """

    name: str
    scope: Scope
    is_admin: bool = False
    # Marks a team member whose scope is restricted. Otherwise a restricted principal is treated as public.
    is_member: bool = False

    @property
    def is_internal(self) -> bool:
        """Return whether the principal may see internal notices."""
        return self.is_admin or self.is_member or self.scope.sources is None

    def require_admin(self) -> None:
        """Raise `Forbidden` unless the principal is an administrator."""
        if not self.is_admin:
            raise Forbidden("Only an administrator may do this.")


# The principal of any process that has file system access to the data directory.
LOCAL_PRINCIPAL = Principal("local", UNRESTRICTED_SCOPE, is_admin=True)
