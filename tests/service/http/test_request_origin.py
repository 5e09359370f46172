"""The client IP address that rate limits are keyed on."""

import pytest

from service.http.request_origin import RequestOrigin
from service.http.settings import AccessSettings


@pytest.mark.parametrize(
    ("peer_ip", "forwarded_for", "expected_ip"),
    [
        ("192.0.2.9", "198.51.100.1", "192.0.2.9"),
        ("10.0.0.1", "203.0.113.5, 198.51.100.1, 10.0.0.2", "198.51.100.1"),
        ("::ffff:10.0.0.1", "2001:db8::7", "2001:db8::/64"),
        ("10.0.0.1", "unknown", "10.0.0.1"),
    ],
)
def test_client_ip_cannot_be_spoofed_with_x_forwarded_for(peer_ip, forwarded_for, expected_ip):
    asgi_scope = {"client": (peer_ip, 1), "headers": [(b"x-forwarded-for", forwarded_for.encode())]}
    assert RequestOrigin(asgi_scope, AccessSettings(trusted_proxies="10.0.0.0/8")).client_ip == expected_ip
