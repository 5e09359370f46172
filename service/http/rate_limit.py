"""Limits the number of requests per minute from each caller."""

from collections import Counter
from math import ceil
from time import monotonic

from starlette.exceptions import HTTPException

WINDOW_SECONDS = 60


class RateLimiter:
    """A fixed-window rate limiter. All counts reset together, so memory is bounded by one window's keys."""

    def __init__(self, max_requests: int) -> None:
        self._max_requests = max_requests
        self._window_end = 0.0
        self._request_counts: Counter[str] = Counter()

    def count_request(self, caller_key: str) -> None:
        """Count one request for `caller_key`, and raise HTTP 429 if it exceeds the limit for this window."""
        now = monotonic()
        if now >= self._window_end:
            self._request_counts.clear()
            self._window_end = now + WINDOW_SECONDS
        self._request_counts[caller_key] += 1
        if self._request_counts[caller_key] > self._max_requests:
            retry_seconds = ceil(self._window_end - now)
            detail = (
                f"That is over {self._max_requests:,} requests in a minute. Try again in {retry_seconds} s."
            )
            raise HTTPException(429, detail, {"Retry-After": str(retry_seconds)})
