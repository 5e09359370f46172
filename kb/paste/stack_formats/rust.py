"""Define the format of Rust panics and error chains."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=("backtrace", "panicked", " - ", "Caused by", "▶", "cause: "),
    frame_patterns=(
        r"\d+: +0x[0-9a-f]+ - (.+?)(?:::h[0-9a-zA-Z]{16,}.*)?$",
        r"\d+: +(<.+>::\w+|\w+::\S+?|\w+)(?:::h[0-9a-f]{16})?$",
        r"at \S+\.rs:\d+",
    ),
    example="thread 'main' panicked at src/main.rs:2:5:\ndisk is full\nstack backtrace:\n   0: app::load\n"
    "             at ./src/main.rs:2:5\n   1: app::main",
    cause_marker=r"Caused by:|cause: |[├─]*▶ ",
)
