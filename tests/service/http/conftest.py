"""Provides shared fixtures to the tests in this directory."""

from tests.support.access_server import access_template_directory, default_server, start_access_server

__all__ = ["access_template_directory", "default_server", "start_access_server"]
