"""Determines where a request comes from, using its connection endpoints and headers."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from starlette.requests import cookie_parser
from starlette.types import Scope

from service.http.peer import is_other_os_user
from service.http.settings import AccessSettings

# Headers that proxies add and browsers never do.
PROXY_HEADERS = frozenset(
    {
        "forwarded",
        "via",
        "x-real-ip",
        "x-client-ip",
        "true-client-ip",
        "cf-connecting-ip",
        "x-envoy-external-address",
        "x-original-forwarded-for",
        "x-original-uri",
    }
)
MAX_FORWARDED_HOPS = 8
# An ISP assigns a whole IPv6 /64 network to one subscriber.
IPV6_SUBSCRIBER_PREFIX_BITS = 64
# Bounds the size of the keys in the cache of parsed IP addresses.
_MAX_IP_CHARS = 64


class RequestOrigin:
    """The credentials, client IP address and proxy indicators of one ASGI request."""

    def __init__(self, scope: Scope, settings: AccessSettings) -> None:
        self._scope = scope
        self._settings = settings
        self._peer_host = scope["client"][0] if scope.get("client") else ""
        self._headers: dict[str, list[str]] = {}
        for name, value in scope["headers"]:
            self._headers.setdefault(name.decode("latin-1"), []).append(value.decode("latin-1"))

    def get_header(self, name: str) -> str:
        """Return the comma-joined values of the lowercase header `name`, or "" if it is absent."""
        return ", ".join(self._headers.get(name, ()))

    def get_cookie(self, name: str) -> str | None:
        """Return the value of the cookie `name`, or None if it is absent."""
        return cookie_parser("; ".join(self._headers.get("cookie", ()))).get(name)

    @property
    def bearer_token(self) -> str | None:
        """The token in the Authorization header, or None unless its scheme is Bearer."""
        scheme, _, token = self.get_header("authorization").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else None

    @property
    def sso_user(self) -> str | None:
        """The lowercase user name in the single sign-on header, if a trusted proxy sent it.

        A repeated header is ignored, because the client must have supplied one of its values.
        """
        user_names = self._headers.get((self._settings.sso_header or "").lower(), ())
        if len(user_names) != 1 or not self._is_trusted_proxy(self._peer_host):
            return None
        return user_names[0].encode("latin-1").decode(errors="backslashreplace").strip().lower() or None

    @property
    def is_loopback_connection(self) -> bool:
        """Whether the server endpoint is loopback, and so is the peer if it has an IP address."""
        server = self._scope.get("server")
        peer_ip = _parse_ip(self._peer_host)
        return bool(server and is_loopback(server[0])) and (peer_ip is None or peer_ip.is_loopback)

    @property
    def is_from_other_os_user(self) -> bool:
        """Whether the client socket belongs to another operating system user than the server's."""
        client = self._scope.get("client")
        server = self._scope.get("server")
        return bool(client and server and is_other_os_user(client, server))

    @property
    def has_loopback_host_header(self) -> bool:
        """Whether the Host header is a loopback name.

        This detects DNS rebinding: a page whose domain resolves to 127.0.0.1 still sends that domain as Host.
        """
        return is_loopback(_strip_port(self.get_header("host")))

    @property
    def is_proxied(self) -> bool:
        """Whether the headers show that the request passed through a proxy."""
        if any(name in PROXY_HEADERS or name.startswith("x-forwarded-") for name in self._headers):
            return True
        if self._has_nginx_connection_header:
            return True
        # A same-origin request from a page with a non-loopback URL means that a proxy rewrote Host.
        page_url = self.get_header("origin") or self.get_header("referer")
        is_same_origin = self.get_header("sec-fetch-site") == "same-origin"
        return is_same_origin and bool(page_url) and not is_loopback(_strip_port(_extract_netloc(page_url)))

    @property
    def is_cross_site(self) -> bool:
        """Whether a page of another site made the request. GET navigation by link or frame does not count."""
        fetch_site = self.get_header("sec-fetch-site")
        if fetch_site in ("cross-site", "same-site"):
            return self._scope["method"] != "GET" or self.get_header("sec-fetch-mode") != "navigate"
        origin = self.get_header("origin")
        if fetch_site or not origin:
            return False
        # Browsers send Sec-Fetch-Site only over HTTPS and to loopback, so fall back to comparing Origin.
        server_netlocs = (
            self.get_header("host"),
            self.get_header("x-forwarded-host"),
            _extract_netloc(str(self._settings.public_url)),
        )
        return _extract_netloc(origin) not in (netloc.lower() for netloc in server_netlocs if netloc)

    @property
    def is_https(self) -> bool:
        """Whether the connection or the headers indicate HTTPS.

        The headers need no verification: a forged one only marks the sender's own cookie as Secure.
        """
        schemes = (self._scope["scheme"], self.get_header("x-forwarded-proto"), self.get_header("origin"))
        return any(scheme.startswith("https") for scheme in schemes)

    @property
    def client_ip(self) -> str:
        """The IP address of the nearest hop that is not a trusted proxy, or its /64 network for IPv6."""
        hops = [*self.get_header("x-forwarded-for").split(",")[-MAX_FORWARDED_HOPS:], self._peer_host]
        while len(hops) > 1 and self._is_trusted_proxy(hops[-1]):
            hops.pop()
        ip = _parse_ip(hops[-1])
        if isinstance(ip, IPv6Address):
            return str(ip_network((int(ip), IPV6_SUBSCRIBER_PREFIX_BITS), strict=False))
        return str(ip or self._peer_host)

    @property
    def _has_nginx_connection_header(self) -> bool:
        """Whether the Connection header has the value and position that nginx gives it.

        A bare `proxy_pass` adds no forwarding header, but sends Host and "Connection: close" first. Other
        clients send "Connection: close" later, and omit it over HTTP/1.0. "Connection: upgrade" comes from
        the usual nginx configuration for WebSockets.
        """
        connection = self.get_header("connection").lower()
        is_nginx_layout = self._scope["http_version"] == "1.0" or "connection" in list(self._headers)[:2]
        return connection == "upgrade" or (connection == "close" and is_nginx_layout)

    def _is_trusted_proxy(self, host: str) -> bool:
        ip = _parse_ip(host)
        return ip is not None and any(ip in network for network in self._settings.trusted_proxies)


def is_loopback(host: str) -> bool:
    """Return whether `host` is a loopback IP address or "localhost"."""
    ip = _parse_ip(host)
    return ip.is_loopback if ip else host.lower() == "localhost"


def _parse_ip(text: str) -> IPv4Address | IPv6Address | None:
    """Return `text` as an IP address, or None if it is not one. An IPv4-mapped address becomes IPv4."""
    return _parse_ip_cached(text.strip()[:_MAX_IP_CHARS])


@lru_cache(1024)
def _parse_ip_cached(text: str) -> IPv4Address | IPv6Address | None:
    try:
        ip = ip_address(text)
    except ValueError:
        return None
    if isinstance(ip, IPv6Address):
        return ip.ipv4_mapped or ip
    return ip


def _extract_netloc(url: str) -> str:
    """Return the lowercase host and port of `url`, or "" if it has none, as for the origin "null"."""
    return url.lower().partition("://")[2].partition("/")[0]


def _strip_port(netloc: str) -> str:
    """Return the host of `netloc`, without the port or the brackets of an IPv6 address."""
    return netloc[1:].partition("]")[0] if netloc.startswith("[") else netloc.partition(":")[0]
