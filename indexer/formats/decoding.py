"""Decodes bytes of unknown encoding, and strips control codes from text."""

import re

import chardet

# ANSI colour codes come from terminals, and NUL padding from fixed-width exports.
_CONTROL_CODE_PATTERN = re.compile(r"\x1b\[[\d;]*m|\0")


def decode_text(data: bytes) -> str:
    """Return `data` decoded with its detected encoding, without a byte order mark."""
    detection = chardet.detect(
        data,
        # Scan every byte: the only non-ASCII character of a large export may be at its end.
        max_bytes=len(data) + 1,
        # One curly quote is not enough to distinguish Windows-1252 from a DOS or classic Mac code page.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )
    return data.decode(detection["encoding"] or "utf-8", errors="replace")


def strip_control_codes(text: str) -> str:
    """Return `text` without ANSI colour codes and NUL characters."""
    return _CONTROL_CODE_PATTERN.sub("", text) if "\x1b" in text or "\0" in text else text
