"""Authenticates requests. Every path requires a principal unless this module lists it as an exception."""

import secrets
from dataclasses import dataclass
from typing import Literal

from starlette.exceptions import HTTPException

from indexer.models.scope import UNRESTRICTED_SCOPE
from service.auth.cache import AccessState, AuthCache
from service.auth.tokens import TOKEN_PREFIX, hash_secret
from service.http.problems import Unauthenticated
from service.http.request_origin import RequestOrigin, is_loopback
from service.http.settings import AccessSettings
from service.models.principal import LOCAL_PRINCIPAL, Principal

SIGN_IN_PATH = "/sign-in"
SIGN_OUT_PATH = "/sign-out"
# Health checks expose no knowledge base content, and must respond under any load.
HEALTH_CHECK_PATHS = frozenset({"/healthz", "/readyz"})
STATIC_PATH_PREFIX = "/static/"
# These routes verify the sender's signature themselves.
WEBHOOK_PATHS = frozenset({"/slack/events", "/github/events"})
TOKEN_COOKIE = "casebook_token"
VISITOR_COOKIE = "casebook_visitor"

INVALID_TOKEN_MESSAGE = (
    "That token is wrong or has been revoked. An administrator makes one with `casebook token create`."
)
_CROSS_SITE_MESSAGE = (
    "A page of another site cannot use Casebook. If this is Casebook's own address, behind a proxy, set "
    "CASEBOOK_PUBLIC_URL to it."
)
_INVALID_HOST_MESSAGE = (
    "This server answers only as localhost or 127.0.0.1. To serve it under another name, set "
    "CASEBOOK_PUBLIC_URL and make a token with `casebook token create`."
)


@dataclass(frozen=True, slots=True)
class Caller:
    """The result of authenticating a request."""

    # "exempt" is for the webhook and sign-in paths, which require no principal.
    auth_method: Literal["local", "token", "cookie", "sso", "anonymous", "exempt"]
    principal: Principal | None = None
    # Set on an anonymous caller's first request. The response stores it in VISITOR_COOKIE.
    new_visitor_id: str | None = None

    @property
    def is_admin(self) -> bool:
        """Whether the caller is an administrator."""
        return self.principal is not None and self.principal.is_admin

    @property
    def is_authenticated(self) -> bool:
        """Whether the caller presented valid credentials or is the trusted local user."""
        return self.auth_method not in ("anonymous", "exempt")


class Authenticator:
    """Identifies the caller by bearer token, cookie, single sign-on (SSO) header or loopback connection."""

    def __init__(self, auth_cache: AuthCache, settings: AccessSettings) -> None:
        self.auth_cache = auth_cache
        self.settings = settings
        # The host that the server listens on. Code that binds to another host must update this attribute.
        self.bind_host = "127.0.0.1"

    async def authenticate_request(self, path: str, request_origin: RequestOrigin) -> Caller:
        """Return the caller of the request for `path`, from the credentials in `request_origin`.

        Raises Unauthenticated if credentials are invalid, or are required and missing. Raises HTTP 403 for a
        cross-site request, and for a local request whose Host header is not a loopback name.
        """
        if request_origin.is_cross_site:
            raise HTTPException(403, _CROSS_SITE_MESSAGE)
        if path in WEBHOOK_PATHS or path in (SIGN_IN_PATH, SIGN_OUT_PATH):
            return Caller("exempt")
        bearer_token = request_origin.bearer_token
        sso_user = request_origin.sso_user
        # An SSO proxy may forward its own bearer token, which lacks TOKEN_PREFIX and is ignored.
        if bearer_token is not None and (bearer_token.startswith(TOKEN_PREFIX) or not sso_user):
            if principal := await self.auth_cache.find_principal(bearer_token):
                return Caller("token", principal)
            raise Unauthenticated(INVALID_TOKEN_MESSAGE)
        cookie_token = request_origin.get_cookie(TOKEN_COOKIE)
        if cookie_token and (principal := await self.auth_cache.find_principal(cookie_token)):
            return Caller("cookie", principal)
        if sso_user:
            return Caller(
                "sso", Principal(f"sso:{sso_user}", UNRESTRICTED_SCOPE, sso_user in self.settings.sso_admins)
            )
        return await self._authenticate_without_credentials(request_origin)

    async def _authenticate_without_credentials(self, request_origin: RequestOrigin) -> Caller:
        """Return the local user if `request_origin` is trusted loopback, otherwise an anonymous caller."""
        access_state = await self.auth_cache.get_access_state()
        if self._is_local_user(request_origin, access_state):
            if request_origin.has_loopback_host_header:
                return Caller("local", LOCAL_PRINCIPAL)
            raise HTTPException(403, _INVALID_HOST_MESSAGE)
        if not access_state.public_scope.sources:
            raise Unauthenticated
        existing_visitor_id = request_origin.get_cookie(VISITOR_COOKIE)
        visitor_id = existing_visitor_id or secrets.token_hex(16)
        principal = Principal(f"anonymous:{hash_secret(visitor_id)[:32]}", access_state.public_scope)
        return Caller("anonymous", principal, None if existing_visitor_id else visitor_id)

    def _is_local_user(self, request_origin: RequestOrigin, access_state: AccessState) -> bool:
        """Return whether `request_origin` is a direct loopback connection that needs no credentials."""
        is_loopback_only = is_loopback(self.bind_host) and request_origin.is_loopback_connection
        if not is_loopback_only or request_origin.is_proxied:
            return False
        # A proxy can be undetectable, so any evidence that the server is shared disables loopback trust.
        return self.settings.trust_loopback or not (
            access_state.has_tokens or self.settings.expects_proxy or request_origin.is_from_other_os_user
        )
