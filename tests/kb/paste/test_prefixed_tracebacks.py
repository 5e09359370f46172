"""Tracebacks that a logger has prefixed line by line."""

from kb.paste import parse_paste


def test_traceback_with_a_log_prefix_on_every_line_is_parsed():
    lines = [
        "Traceback (most recent call last):",
        '  File "a.py", line 3, in run',
        "    fail()",
        "OSError: no disk",
    ]
    paste = parse_paste("\n".join(f"ERROR 03-04 10:11:12 worker.py:88] {line}" for line in lines))
    assert ([line.text for line in paste.lines], paste.frames) == (["OSError: no disk"], ("run",))
