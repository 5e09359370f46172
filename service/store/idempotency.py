"""Idempotency keys, which make a Slack or GitHub request run once across retries and replicas."""

import logging
import threading
import time

from sqlalchemy import Engine, delete, insert
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from indexer.store.keys import compute_digest
from indexer.store.schema import idempotency_keys
from service.models.limits import IDEMPOTENCY_KEY_TTL_SECONDS

MAX_CACHED_KEYS = 10_000

log = logging.getLogger(__name__)


class IdempotencyKeyStore:
    """Stores idempotency keys in the database and in an in-process cache.

    While the database is unavailable, the cache lets a process still handle each request, and only once.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        # The keys that this process acquired, oldest first.
        self._expiry_by_key: dict[str, float] = {}

    def acquire_key(self, *key_parts: str) -> bool:
        """Acquire the key that `key_parts` identify. Return True for the first caller only."""
        key = _compute_key(key_parts)
        now = time.time()
        expires_at = now + IDEMPOTENCY_KEY_TTL_SECONDS
        with self._lock:
            if self._expiry_by_key.get(key, 0) > now:
                return False
            self._expiry_by_key[key] = expires_at
            if len(self._expiry_by_key) > MAX_CACHED_KEYS:
                oldest_key = next(iter(self._expiry_by_key))
                del self._expiry_by_key[oldest_key]
        try:
            with self._engine.begin() as connection:
                connection.execute(delete(idempotency_keys).where(idempotency_keys.c.expires_at < now))
                connection.execute(insert(idempotency_keys), {"key": key, "expires_at": expires_at})
        except IntegrityError:
            # Another replica holds the key and may release it later, so it must not stay cached.
            self._evict_key(key)
            return False
        except SQLAlchemyError as error:
            log.warning(
                "An idempotency key was not stored, so another replica may repeat the request: %s", error
            )
        return True

    def release_key(self, *key_parts: str) -> None:
        """Release the key that `key_parts` identify, so that a failed request can be retried."""
        key = _compute_key(key_parts)
        self._evict_key(key)
        try:
            with self._engine.begin() as connection:
                connection.execute(delete(idempotency_keys).filter_by(key=key))
        except SQLAlchemyError as error:
            log.warning("An idempotency key was not released, so a retry may be ignored: %s", error)

    def _evict_key(self, key: str) -> None:
        with self._lock:
            self._expiry_by_key.pop(key, None)


def _compute_key(key_parts: tuple[str, ...]) -> str:
    return compute_digest(repr(key_parts).encode())
