"""Settings for trusted proxies, single sign-on and rate limits."""

from typing import Annotated

from pydantic import BeforeValidator, Field, IPvAnyNetwork, StringConstraints, ValidationInfo, field_validator
from pydantic_settings import NoDecode

from service.models.settings import PublicUrlSettings, split_list_setting

LowercaseStr = Annotated[str, StringConstraints(to_lower=True)]


class AccessSettings(PublicUrlSettings):
    """The `CASEBOOK_*` settings that control authentication and rate limiting."""

    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, BeforeValidator(split_list_setting)] = ()
    # The header in which a trusted proxy sends the name of the authenticated user.
    sso_header: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]+$")
    sso_admins: Annotated[frozenset[LowercaseStr], NoDecode, BeforeValidator(split_list_setting)] = (
        frozenset()
    )
    # Trust loopback connections even if tokens exist. Safe only if no proxy forwards to the port.
    trust_loopback: bool = False
    # Requests per minute, for each token or single sign-on user.
    rate_limit: int = Field(30_000, ge=1)
    # Requests per minute, for each client IP address without credentials.
    anonymous_rate_limit: int = Field(6_000, ge=1)

    @field_validator("sso_header")
    @classmethod
    def _validate_sso_header(cls, header: str | None, info: ValidationInfo) -> str | None:
        """Reject `header` if `trusted_proxies` is empty or has a network that matches every IP address."""
        proxies = info.data.get("trusted_proxies", ())
        if header and (not proxies or any(network.prefixlen == 0 for network in proxies)):
            raise ValueError("anyone could send it, so name the proxy's address in CASEBOOK_TRUSTED_PROXIES")
        return header

    @property
    def expects_proxy(self) -> bool:
        """Whether the settings imply that the server runs behind a proxy."""
        return bool(self.public_url or self.trusted_proxies)
