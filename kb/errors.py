"""Exceptions whose messages every interface shows to the user unchanged."""


class CasebookError(Exception):
    """An error that the user can correct. The message names its location and the remedy."""


class NotFoundError(CasebookError):
    """The requested resource does not exist, or the principal may not read it."""


class UnavailableError(CasebookError):
    """A transient failure, such as an unreachable database or a full disk. A retry may succeed."""


class BusyError(UnavailableError):
    """Another write to the knowledge base did not finish within the caller's timeout."""
