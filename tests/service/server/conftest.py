"""Provides shared fixtures to the tests in this directory."""

from tests.support.access_server import (
    access_template_directory,
    default_server,
    server_process_and_client,
    start_access_server,
)
from tests.support.sample_server import (
    private_source_directory,
    sample_data_directory,
    sample_template_directory,
    server_exit_stack,
    start_server,
)

__all__ = [
    "access_template_directory",
    "default_server",
    "private_source_directory",
    "sample_data_directory",
    "sample_template_directory",
    "server_exit_stack",
    "server_process_and_client",
    "start_access_server",
    "start_server",
]
