"""Parse error text, with the same rules at index time and at query time."""

from kb.paste.markdown_errors import extract_error_lines, extract_stack_frames
from kb.paste.models import Line, Paste
from kb.paste.parser import MAX_PASTE_BYTES, parse_paste

__all__ = ["MAX_PASTE_BYTES", "Line", "Paste", "extract_error_lines", "extract_stack_frames", "parse_paste"]
