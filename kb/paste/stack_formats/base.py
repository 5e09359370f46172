"""Define the description of a stack trace format."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class StackTraceFormat:
    """Describe how one language or tool prints a stack trace.

    Patterns are matched at the start of a line, after its log prefixes and indentation are removed.
    """

    # The format is tried only on text that contains one of these strings.
    keywords: tuple[str, ...]
    # Each pattern matches a line of a trace. Its capturing group, if any, is the function name.
    frame_patterns: tuple[str, ...]
    # A trace for the tests: `main` calls the innermost function `load`, and the cause is "disk is full".
    example: str
    is_innermost_first: bool = True
    # Whether each frame is followed by its line of source code.
    has_source_lines: bool = False
    # Matches the prefix of a line that states the cause of the preceding errors. If it matches the entire
    # line, the cause is on the next line.
    cause_marker: str | None = None
    # Matches a line that states that the next error resulted from the previous one.
    secondary_error_marker: str | None = None
