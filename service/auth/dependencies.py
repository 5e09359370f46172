"""FastAPI dependencies that provide a route with the application and the request's principal."""

from typing import Annotated

from fastapi import Depends, Request

from service.application import Application
from service.auth.authenticator import Caller
from service.http.problems import Unauthenticated
from service.models.principal import Forbidden, Principal


async def _get_application(request: Request) -> Application:
    application: Application = request.app.state.application
    return application


async def get_principal(request: Request) -> Principal:
    """Return the principal that AccessMiddleware assigned to `request`, or raise Unauthenticated."""
    caller: Caller = request.state.caller
    if caller.principal is None:
        raise Unauthenticated
    return caller.principal


def build_access_error(request: Request, reason: str) -> Exception:
    """Return Forbidden with `reason` if `request` is authenticated, otherwise Unauthenticated."""
    caller: Caller = request.state.caller
    return Forbidden(reason) if caller.is_authenticated else Unauthenticated()


async def _require_admin(request: Request, principal: PrincipalDep) -> Principal:
    """Return `principal` if it is an administrator, otherwise raise an access error."""
    if not principal.is_admin:
        raise build_access_error(request, "Only an administrator may do this.")
    return principal


ApplicationDep = Annotated[Application, Depends(_get_application)]
PrincipalDep = Annotated[Principal, Depends(get_principal)]
AdminDep = Annotated[Principal, Depends(_require_admin)]
