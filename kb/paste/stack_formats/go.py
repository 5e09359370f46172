"""Define the format of Go panics."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=("goroutine ",),
    frame_patterns=(
        r"([\w./-]+\.(?:\(\*?\w+\)\.)?[\w.]+)\([^()]*\)$",
        r"\S+\.(?:go|s):\d+(?: \+0x|$)|goroutine \d+ \[|created by ",
    ),
    example="panic: disk is full\n\ngoroutine 1 [running]:\nmain.load(0x1)\n\t/a/main.go:2 +0x1d\n"
    "main.main()\n\t/a/main.go:9 +0x2",
)
