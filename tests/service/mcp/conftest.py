"""Provides shared fixtures to the tests in this directory."""

from tests.support.sample_server import (
    private_source_directory,
    sample_data_directory,
    sample_template_directory,
    server_exit_stack,
    shared_server,
    start_server,
)

__all__ = [
    "private_source_directory",
    "sample_data_directory",
    "sample_template_directory",
    "server_exit_stack",
    "shared_server",
    "start_server",
]
