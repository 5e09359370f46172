"""Provides shared fixtures to the tests in this directory."""

from tests.support.access_server import access_template_directory
from tests.support.sample_server import (
    private_source_directory,
    sample_data_directory,
    sample_template_directory,
    shared_server,
)

__all__ = [
    "access_template_directory",
    "private_source_directory",
    "sample_data_directory",
    "sample_template_directory",
    "shared_server",
]
