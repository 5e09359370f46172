"""Define the format of PHP exceptions."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=(".php",),
    frame_patterns=(r"#\d+ (?:\S+\(\d+\)|\[internal function\]): ([\w\\:>-]+)\(", r"#\d+ \{main\}"),
    example="PHP Fatal error:  Uncaught Exception: disk is full in /a/a.php:2\nStack trace:\n"
    "#0 /a/a.php(5): load()\n#1 /a/a.php(9): main()\n#2 {main}",
)
