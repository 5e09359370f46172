"""Provides shared fixtures to the tests in this directory."""

from tests.support.access_server import (
    access_template_directory,
    all_auth_server,
    default_server,
    start_access_server,
)
from tests.support.browser import browser

__all__ = ["access_template_directory", "all_auth_server", "browser", "default_server", "start_access_server"]
