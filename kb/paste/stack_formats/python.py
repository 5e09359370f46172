"""Define the format of Python tracebacks, including the IPython, rich and pytest variants."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=('File "', ".py", "Cell In", "<ipython"),
    frame_patterns=(
        r'(?:\| +)?File "[^"]+", line \d+(?:,? in (\S+))?',
        r"(?:File )?\S+\.py(?::\d+[,:]?)? in ([\w.<>]+)",
        r"Cell In ?\[\d+\]|<ipython-input\S+ in ",
    ),
    example='Traceback (most recent call last):\n  File "a.py", line 9, in main\n    load()\n'
    '  File "a.py", line 2, in load\n    fail("invalid")\nOSError: disk is full',
    is_innermost_first=False,
    has_source_lines=True,
    secondary_error_marker=r"During handling of the above exception|The above exception was the direct cause",
)
