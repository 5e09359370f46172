"""Define the format of the stack that TorchScript records during tracing.

The innermost call is first, although the header says "most recent call last".
"""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=(".py(",),
    frame_patterns=(r"\S+\.py\(\d+\): (\S+)$",),
    example="Traceback of TorchScript, original code (most recent call last):\n/a/a.py(2): load\n"
    "/a/a.py(9): main\nRuntimeError: disk is full",
)
