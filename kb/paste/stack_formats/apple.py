"""Define the format of Apple crash reports and Objective-C exceptions."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=(" 0x",),
    frame_patterns=(r"\d+ +[\w.+-]+\s+0x[0-9a-f]+ (?:0x[0-9a-f]+|([-+]\[[^\]]+\]|[\w:~$.]+))",),
    example="*** Terminating app due to uncaught exception 'Full', reason: 'disk is full'\n"
    "0   App   0x000000010a2b load + 12\n1   App   0x000000010a3c main + 40",
)
