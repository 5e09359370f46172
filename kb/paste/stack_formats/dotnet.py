"""Define the format of .NET exceptions."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=("Exception",),
    frame_patterns=(r"at ([\w.`<>+\[\]|]+) ?\([^()]*\)(?: in | \[0x|$)", r"--- End of "),
    example="System.AggregateException: cannot start\n ---> System.IO.IOException: disk is full\n"
    "   at App.Store.load(String path) in /a/Store.cs:line 2\n   at App.Boot.main()",
    cause_marker=r"---> (?!\d)",
)
