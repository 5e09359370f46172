"""Caches the database reads that authentication needs, each for AUTH_CACHE_TTL_SECONDS."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from anyio import CapacityLimiter, to_thread

from indexer.models.scope import Scope
from service.application import Application
from service.auth.tokens import AUTH_CACHE_TTL_SECONDS, TokenStore, hash_secret
from service.http.problems import Overloaded
from service.models.principal import Principal

# Reads use dedicated threads, so that rejecting a request never waits for queries in progress.
MAX_READ_THREADS = 4
MAX_QUEUED_READS = 512


@dataclass(frozen=True, slots=True)
class AccessState:
    """The stored state that determines what a caller without credentials may read."""

    # True if any token was ever created, including revoked ones.
    has_tokens: bool
    public_scope: Scope


@dataclass(frozen=True, slots=True)
class _CacheEntry[T]:
    expires_at: float
    value: T

    @property
    def is_expired(self) -> bool:
        return self.expires_at <= monotonic()


class AuthCache:
    """A time-to-live (TTL) cache of the access state and of each token's principal."""

    def __init__(self, application: Application, token_store: TokenStore) -> None:
        self._application = application
        self._token_store = token_store
        self._read_limiter = CapacityLimiter(MAX_READ_THREADS)
        self._access_state: _CacheEntry[AccessState] | None = None
        # Failed lookups are not cached, so guessed tokens use no memory.
        self._principals_by_hash: dict[str, _CacheEntry[Principal | None]] = {}

    async def get_access_state(self) -> AccessState:
        """Return the access state, reading it from the database if the cached value has expired."""
        if self._access_state is None or self._access_state.is_expired:
            self._access_state = await self._load_cache_entry(self._read_access_state)
        return self._access_state.value

    async def find_principal(self, secret: str) -> Principal | None:
        """Return the principal of the token `secret`, or None if the token is unknown or revoked."""
        secret_hash = hash_secret(secret)
        cache_entry = self._principals_by_hash.get(secret_hash)
        if cache_entry is None or cache_entry.is_expired:
            cache_entry = await self._load_cache_entry(lambda: self._token_store.find_principal(secret_hash))
            if cache_entry.value:
                self._principals_by_hash[secret_hash] = cache_entry
        return cache_entry.value

    def _read_access_state(self) -> AccessState:
        return AccessState(self._token_store.has_tokens(), self._application.get_public_scope())

    async def _load_cache_entry[T](self, read_value: Callable[[], T]) -> _CacheEntry[T]:
        """Call `read_value` in a read thread. Raises Overloaded if MAX_QUEUED_READS are already queued."""
        if self._read_limiter.statistics().tasks_waiting >= MAX_QUEUED_READS:
            raise Overloaded
        return await to_thread.run_sync(lambda: _build_cache_entry(read_value), limiter=self._read_limiter)


def _build_cache_entry[T](read_value: Callable[[], T]) -> _CacheEntry[T]:
    """Return the result of `read_value` with its expiry time."""
    # The TTL starts before the read, so a slow read cannot extend the lifetime of a stale value.
    expires_at = monotonic() + AUTH_CACHE_TTL_SECONDS
    return _CacheEntry(expires_at, read_value())
