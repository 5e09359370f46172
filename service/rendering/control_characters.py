"""Sanitizes untrusted text for display in a terminal."""

import re

# Escape sequences can set the window title or the clipboard, and bidirectional controls can disguise text.
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def strip_control_characters(text: str) -> str:
    """Return `text` without control characters, except tabs and line feeds."""
    return _CONTROL_CHARACTER_PATTERN.sub("", text)
