"""Stores access tokens, as hashes only."""

import re
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256

from sqlalchemy import Select, insert, select, update

from indexer.models.scope import Scope
from indexer.store.schema import tokens
from kb.errors import CasebookError, NotFoundError
from service.models.principal import Principal
from service.store.database import ActivityDatabase

TOKEN_PREFIX = "cbk_"
# Each server caches token lookups for this long, so most requests need no query. An operation that removes
# access sleeps for the same duration, so it is in effect on every replica when it returns.
AUTH_CACHE_TTL_SECONDS = 0.25
_SECRET_BYTES = 24
_TOKEN_NAME_PATTERN = re.compile(r"\w[\w.@+-]{0,63}")

_IS_ACTIVE = tokens.c.revoked.is_(None)
_SELECT_TOKENS = select(*tokens.c["name", "is_admin", "sources", "created", "revoked"])


@dataclass(frozen=True, slots=True)
class Token:
    """The metadata of a token, without its secret."""

    name: str
    is_admin: bool
    sources: list[str]
    created: str
    revoked: str | None


class TokenStore:
    """Creates, revokes and looks up access tokens."""

    def __init__(self, database: ActivityDatabase) -> None:
        self._database = database

    def create_token(self, name: str, *, is_admin: bool = False, sources: Collection[str] = ()) -> str:
        """Create the token `name` and return its secret, which cannot be retrieved later.

        The token may read `sources`, or every source if that is empty. `is_admin` excludes `sources`.
        """
        if not _TOKEN_NAME_PATTERN.fullmatch(name):
            raise CasebookError("A token's name is up to 64 letters, digits and . _ @ + -, with no spaces.")
        if is_admin and sources:
            raise CasebookError("An administrator sees every source. Leave out --admin or --source.")
        if self._fetch_tokens(_SELECT_TOKENS.where(_IS_ACTIVE, tokens.c.name == name)):
            raise CasebookError(f'There is a token named "{name}". Revoke it, or choose another name.')
        secret = TOKEN_PREFIX + secrets.token_hex(_SECRET_BYTES)
        row = {
            "digest": hash_secret(secret),
            "name": name,
            "is_admin": is_admin,
            "sources": sorted(set(sources)),
        }
        is_first_token = not self.has_tokens()
        with self._database.begin_durable_transaction() as connection:
            connection.execute(insert(tokens), {**row, "created": _get_current_timestamp()})
        # The first token disables loopback trust.
        if is_first_token:
            time.sleep(AUTH_CACHE_TTL_SECONDS)
        return secret

    def revoke_token(self, name: str) -> None:
        """Revoke the active token `name`, and wait until every replica's cache entry for it has expired."""
        with self._database.begin_durable_transaction() as connection:
            revoked_at = _get_current_timestamp()
            statement = update(tokens).where(_IS_ACTIVE, tokens.c.name == name).values(revoked=revoked_at)
            if not connection.execute(statement).rowcount:
                raise NotFoundError("No live token has that name. `casebook token list` shows the names.")
        time.sleep(AUTH_CACHE_TTL_SECONDS)

    def list_tokens(self) -> list[Token]:
        """Return every token, including revoked ones, oldest first."""
        return self._fetch_tokens(_SELECT_TOKENS.order_by(tokens.c.created, tokens.c.name))

    def has_tokens(self) -> bool:
        """Return whether any token exists, active or revoked."""
        return bool(self._fetch_tokens(_SELECT_TOKENS.limit(1)))

    def find_principal(self, secret_hash: str) -> Principal | None:
        """Return the principal of the active token whose hash is `secret_hash`, or None if there is none."""
        active_tokens = self._fetch_tokens(_SELECT_TOKENS.where(_IS_ACTIVE, tokens.c.digest == secret_hash))
        if not active_tokens:
            return None
        token = active_tokens[0]
        # The hash prefix prevents a later token with the same name from inheriting this token's pastes.
        principal_name = f"token:{token.name}:{secret_hash[:8]}"
        return Principal(
            principal_name, Scope(frozenset(token.sources) or None), token.is_admin, is_member=True
        )

    def _fetch_tokens(self, query: Select[*tuple[object, ...]]) -> list[Token]:
        with self._database.engine.connect() as connection:
            return [Token(**row) for row in connection.execute(query).mappings()]


def hash_secret(secret: str) -> str:
    """Return the SHA-256 hex digest of `secret`. A token has 192 random bits, so it needs no slow hash."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def _get_current_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
