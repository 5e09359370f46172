"""Validation of the access settings."""

import pytest

from service.http.settings import AccessSettings


@pytest.mark.parametrize("trusted_proxies", ["", "0.0.0.0/0"])
def test_sso_header_requires_specific_trusted_proxies(trusted_proxies):
    with pytest.raises(ValueError, match="CASEBOOK_TRUSTED_PROXIES"):
        AccessSettings(sso_header="X-Signed-In", trusted_proxies=trusted_proxies)
