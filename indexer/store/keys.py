"""Derive the digests and ids that serve as database keys, and define the limits on keys."""

from hashlib import blake2b

# PostgreSQL cannot index a value of more than 2,704 bytes, and a UTF-8 character takes up to four.
MAX_KEY_CHARS = 600
# The maximum number of values in one SQL `IN` list.
MAX_SQL_BATCH_SIZE = 500

_DIGEST_BYTES = 12
_ENTRY_ID_CHARS = 16


def compute_digest(content: bytes) -> str:
    """Return the BLAKE2b digest of `content` in hexadecimal."""
    return blake2b(content, digest_size=_DIGEST_BYTES).hexdigest()


def compute_entry_id(source_name: str, key: str) -> str:
    """Return the public id of the entry with `key` in `source_name`. Editing the entry does not change it."""
    return compute_digest(f"{source_name}\n{key}".encode())[:_ENTRY_ID_CHARS]


def is_indexable(text: str) -> bool:
    """Return whether a database index accepts `text`: at most MAX_KEY_CHARS characters, and no NUL."""
    return len(text) <= MAX_KEY_CHARS and "\0" not in text


def to_indexable_key(text: str) -> str:
    """Return `text` if a database index accepts it, otherwise its digest."""
    return text if is_indexable(text) else compute_digest(text.encode(errors="replace"))
