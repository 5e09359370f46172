"""Convert entries to and from their stored JSON.

An entry is stored as two JSON objects. The body has its text and comments, and the head has all other fields.
"""

from pydantic import TypeAdapter

from kb.entries import Entry

_ENTRY_ADAPTER = TypeAdapter(Entry)
_BODY_FIELDS = {"text", "comments"}
_EMPTY_BODY_JSON = '{"text":""}'


def serialize_entry(entry: Entry) -> bytes:
    """Return `entry` as one JSON object, omitting the fields that have their default value."""
    return _ENTRY_ADAPTER.dump_json(entry, exclude_defaults=True)


def serialize_head_and_body(entry: Entry) -> tuple[str, str]:
    """Return the head and the body of `entry`, each as a JSON object."""
    head_json = _ENTRY_ADAPTER.dump_json(entry, exclude=_BODY_FIELDS, exclude_defaults=True)
    body_json = _ENTRY_ADAPTER.dump_json(entry, include=_BODY_FIELDS, exclude_defaults=True)
    return head_json.decode(), body_json.decode()


def deserialize_entry(head_json: str, body_json: str = _EMPTY_BODY_JSON) -> Entry:
    """Return the entry stored as `head_json` and `body_json`. Without a body, it has no text or comments."""
    # Merge the two objects by dropping the head's closing brace and the body's opening brace.
    return _ENTRY_ADAPTER.validate_json(f"{head_json[:-1]},{body_json[1:]}")
