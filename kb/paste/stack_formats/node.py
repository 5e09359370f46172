"""Define the stack trace formats of Node.js and browser JavaScript."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=(".js", ".ts", ".mjs", ".cjs", "node:"),
    frame_patterns=(
        r"at (?:async |new )?([^\s(]+)(?: \[as \w+\])? \((?:.*:\d+|native|<anonymous>)\)",
        r"at (?:async )?\S+:\d+:\d+$",
        r"([\w$.]+)@\S+:\d+:\d+$",
    ),
    example="Error: disk is full\n    at load (/a/app.js:2:9)\n    at async main (/a/app.js:9:3)",
    cause_marker=r"\[cause\]: ",
)
