"""Define the format of Ruby backtraces.

The first line contains both a frame and the error message, and is parsed as a message.
"""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=(":in ",),
    frame_patterns=(r"(?:from |# )?\S+:\d+:in [`']([^']+)'$",),
    example="IOError: disk is full\n\tfrom a.rb:2:in `load'\n\tfrom a.rb:9:in 'main'",
)
