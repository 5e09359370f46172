"""The paste and thread parsers run in linear time on any input.

The CPU time for a text is compared with that for a text GROWTH_FACTOR times as long, never with an absolute
limit. Counting function calls would miss a regular expression that backtracks within a single call.
"""

import re
from contextlib import suppress
from time import thread_time

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from kb.entries import Comment, Entry
from kb.errors import CasebookError
from kb.paste import parse_paste
from kb.threads.parser import parse_thread

pytestmark = pytest.mark.slow

SHORT_TEXT_CHARS = 3_000
GROWTH_FACTOR = 16
# The time ratio is 16 for a linear parser and 256 for a quadratic one.
MAX_TIME_RATIO = 5 * GROWTH_FACTOR
# Shorter durations are dominated by noise, and are rounded up to this.
MIN_DURATION_SECONDS = 0.001
MAX_ATTEMPTS = 3
POST_SEPARATOR = "\f"
THREAD_URL = "https://github.com/acme/tool/issues/7"
TEXT_FRAGMENTS = [
    *" \t\n\ra1.:/\\-_=*`\"'<>[](){}#@|,?é\b",
    *("\n\n", "```\n", "> ", "- ", "1. ", "    ", "<!--", "<details>", "](", "\x1b[", "0x", "1.2", "#12"),
    *(
        "error: ",
        "Error",
        "Traceback (most recent call last):\n",
        '  File "a.py", line 1, in f\n',
        "\tat a.b(",
    ),
    *(
        "Caused by: ",
        "2024-01-19 10:00:00 ",
        "[INFO] ",
        "https://",
        "password=",
        "-----BEGIN ",
        "eyJ",
        "token",
    ),
    *("Try ", "not ", "fixed in ", "That fixed it, thanks! ", "Same error. ", "Duplicate of ", "Run `a`. "),
    POST_SEPARATOR,
]
FRAGMENT_STRATEGY = st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=4).map("".join)


def parse_as_paste(text):
    with suppress(CasebookError):
        parse_paste(text)


def parse_as_thread(text):
    report, *replies = text.split(POST_SEPARATOR)
    roles = ("maintainer", "reporter", "user")
    # The report is also the first reply, because reports and replies are parsed by different rules.
    comments = tuple(
        Comment(reply, f"{roles[index % 3]}-a", roles[index % 3], url=f"{THREAD_URL}#{index}")
        for index, reply in enumerate([report, *replies])
    )
    parse_thread(Entry(THREAD_URL, "thread", "It fails", THREAD_URL, report, "reporter-a", comments=comments))


def measure_cpu_seconds(parser, text):
    start_time = thread_time()
    parser(text)
    return thread_time() - start_time


def is_linear(parser, prefix, repeated_text, suffix):
    """Return whether the time ratio of `parser` is below MAX_TIME_RATIO in any of MAX_ATTEMPTS runs."""
    short_text, long_text = (
        prefix + repeated_text * (char_count // len(repeated_text)) + suffix
        for char_count in (SHORT_TEXT_CHARS, SHORT_TEXT_CHARS * GROWTH_FACTOR)
    )
    for _ in range(MAX_ATTEMPTS):
        long_seconds = measure_cpu_seconds(parser, long_text)
        short_seconds = max(measure_cpu_seconds(parser, short_text), MIN_DURATION_SECONDS)
        if long_seconds < MAX_TIME_RATIO * short_seconds:
            return True
    return False


@pytest.mark.parametrize("parser", [parse_as_paste, parse_as_thread])
@settings(derandomize=True, deadline=None, database=None, max_examples=60, phases=[Phase.generate])
@given(FRAGMENT_STRATEGY, FRAGMENT_STRATEGY.filter(bool), FRAGMENT_STRATEGY)
def test_parsing_time_is_linear_in_the_text_length(parser, prefix, repeated_text, suffix):
    assert is_linear(parser, prefix, repeated_text, suffix)


def test_linearity_check_detects_a_quadratic_parser():
    assert not is_linear(re.compile("a.*b").search, "", "a ", "")
