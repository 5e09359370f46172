"""Define the native stack trace formats of gdb, lldb, the sanitizers and Android crash dumps."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=("#0", "#1"),
    frame_patterns=(
        r"#\d+ +pc [0-9a-f]+ +\S+(?: \(([\w:~]+))?",
        r"#\d+ +(?:0x[0-9a-f]+ in ([\w:~.$]+|\?\?)|0x[0-9a-f]+ )",
        r"#\d+ +([\w:~]+)(?:<.*>)? \(",
        r"(?:\* )?frame #\d+: (?:0x[0-9a-f]+ )?(?:\S+`)?([\w:~]+)",
    ),
    example="fatal: disk is full\n#0  0x00007ffff7a4 in load (path=0x0) at a.c:2\n#1  main () at a.c:9",
)
