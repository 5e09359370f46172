"""Polling for a condition that another thread or process makes true."""

import time

POLL_INTERVAL_SECONDS = 0.02


def wait_until(condition, description, timeout_seconds=60):
    """Return the first true result of `condition`. After `timeout_seconds`, fail with `description`."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out after {timeout_seconds} s waiting until {description}"
        time.sleep(POLL_INTERVAL_SECONDS)
    return result
