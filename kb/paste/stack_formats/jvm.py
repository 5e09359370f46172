"""Define the stack trace format of Java and other JVM languages, including on Android."""

from kb.paste.stack_formats.base import StackTraceFormat

FORMAT = StackTraceFormat(
    keywords=("at ", "Caused by", "What went wrong", "Execution failed"),
    frame_patterns=(
        r"(?:[EW][/ ][\w.]+ ?(?:\( *\d+\))?:\s+"
        r"|\[\w+\] *:?\s+)?at (?:[\w.@-]+/+)?([\w$.<>]+)\((?:[\w$ .-]+(?::\d+)?)\)",
        r"\.\.\. \d+ (?:more|common frames)",
    ),
    example="java.lang.IllegalStateException: cannot start\n\tat app.Boot.run(Boot.java:4)\n"
    "Caused by: java.io.IOException: disk is full\n\tat app.Store.load(Store.java:2)\n"
    "\tat app.Boot.main(Boot.java:9)",
    cause_marker=r"(?:[EW][/ ][\w.]+ ?(?:\( *\d+\))?: |\[\w+\] *:? )?Caused by:"
    # Gradle prints these headers before the cause, which often contains no cue.
    r"|\* What went wrong:$|Execution failed for task '[^']+'\.$",
)
