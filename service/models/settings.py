"""Settings that several interfaces share."""

import re

from pydantic import HttpUrl, SecretStr

from indexer.settings import Settings


class PublicUrlSettings(Settings):
    """The external URL of the server."""

    # Set when a reverse proxy or a tunnel makes it differ from the listening URL.
    public_url: HttpUrl | None = None


class ClientSettings(Settings):
    """The connection from the command line to a running server."""

    # The URL of the server that `ask` and `run` query instead of the data directory.
    server: str | None = None
    token: SecretStr = SecretStr("")


def split_list_setting(value: object) -> object:
    """Split a string `value` on commas, semicolons and whitespace. Return any other `value` unchanged."""
    return re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value
