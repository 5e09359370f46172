"""The Chromium fixture for browser tests. A conftest imports `browser` to provide it to its directory."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")
def browser():
    """A headless Chromium. Skips the test if `chromium` is not on PATH."""
    chromium_path = shutil.which("chromium")
    if not chromium_path:
        pytest.skip("The browser tests need `chromium` on PATH.")
    expect.set_options(timeout=15_000)
    with (
        sync_playwright() as playwright,
        closing(
            playwright.chromium.launch(executable_path=chromium_path, args=CHROMIUM_ARGUMENTS)
        ) as browser,
    ):
        yield browser
