import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.errors import CasebookError
from kb.paste import MAX_PASTE_BYTES, extract_error_lines, extract_stack_frames, parse_paste
from kb.paste.stack_formats import STACK_TRACE_FORMATS

ERROR_LINE = "OSError: cannot open the spool directory"


def build_info_log(line_count):
    return "".join(f"12:00:00 INFO served page {number}\n" for number in range(line_count))


@pytest.mark.parametrize(
    "text",
    [
        "\x1b[31mOSError\x1b[0m: cannot \x1b[1mopen\x1b[0m the spool directory",
        f" 10%|█   | 1/10\r 90%|████████ | 9/10 [00:01, 9it/s]{ERROR_LINE}\n",
        f"[pod/web-x7/app] 2025-01-08T14:20:01.118Z [rank2]: {ERROR_LINE}",
        json.dumps({"level": "info", "exc_info": f"Traceback (most recent call last):\n{ERROR_LINE}"}),
        repr(f"Starting the print job.\n{ERROR_LINE}\n".encode()),
        f"<@U0EXAMPLE1> look\n&gt; ```{ERROR_LINE}```",
        f"Hallo,\r\n\r\n> > {ERROR_LINE}\r\n",
        f"╭──────╮\n│ {ERROR_LINE}   │\n╰──────╯",
        ERROR_LINE.replace(" ", "\xa0"),
        f"启动时提示{ERROR_LINE}，怎么办？",
        f"When I print I get `{ERROR_LINE}` every time",
        f"{{code:java}}{ERROR_LINE}{{code}}",
        f"<pre><code>starting<br>{ERROR_LINE}</code></pre>",
        f'starting up Traceback (most recent call last): File "a.py", line 2, in main run() {ERROR_LINE}',
    ],
)
def test_error_line_is_extracted_from_each_enclosing_format(text):
    assert parse_paste(text).lines[0].text == ERROR_LINE


@pytest.mark.parametrize(
    ("text", "expected_cause"),
    [
        (
            "a.c:(.text+0x5): undefined reference to `ink'\ncollect2: error: ld returned 1 exit status",
            "`ink'",
        ),
        ("make: *** No rule to make target 'ink.o'.  Stop.", "No rule"),
        ("[ERROR] App.java:[3,8] cannot find symbol\n[ERROR] BUILD FAILURE", "find symbol"),
        (
            "FAILURE: Build failed with an exception.\n* What went wrong:\n> Could not resolve ink:1.0",
            "resolve",
        ),
        ("#8 1.20 /bin/sh: 1: inkd: not found\nERROR: process did not complete: exit code: 127", "inkd"),
        ("╷\n│ Error: Unsupported argument\n│\n│   on main.tf line 3\n╵", "Unsupported"),
        ("ERROR 1045 (28000): Access denied for user 'ink'", "denied"),
        ("    def test_ink():\n>       assert ink() == 2\nE       assert 1 == 2\n1 failed in 0.1s", "1 == 2"),
        ("error: subprocess-exited-with-error\n  ModuleNotFoundError: No module named 'ink'", "'ink'"),
        (
            "error: subprocess-exited-with-error\n  Error: ink is absent\nERROR: Could not build wheels",
            "absent",
        ),
        ("* What went wrong:\nExecution failed for task ':ink'.\n> Java heap space\n\nBUILD FAILED", "heap"),
        ("git@host: Permission denied (publickey).\nfatal: Could not read from remote repository.", "denied"),
        (
            " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs to 'host'",
            "fetch first",
        ),
        (
            "npm warn deprecated ink@1: not supported\nnpm error notarget No matching version found",
            "notarget",
        ),
        ("main.go:6:2: missing go.sum entry for module ink; to add:\n\tgo get ink", "go.sum"),
    ],
)
def test_cause_ranks_first_in_the_output_of_common_tools(text, expected_cause):
    first_line = parse_paste(text).lines[0]
    assert expected_cause in first_line.text
    assert first_line.role == "cause"


def test_lines_wrapped_by_a_terminal_are_joined_and_keep_their_line_numbers():
    message = "ValueError: " + "the tray holds paper of another size and " * 3 + "stops"
    lines = parse_paste(f"{message[:80]}\n{message[80:]}\nerror: tray is jammed").lines
    assert [(line.number, line.text) for line in lines] == [(1, message), (3, "error: tray is jammed")]


def test_lines_wrapped_at_a_word_boundary_are_joined():
    text = "error: Because ink depends on paper and no paper is listed, your\n    needs cannot be met."
    assert parse_paste(text).lines[0].text.endswith("your needs cannot be met.")


def test_first_of_chained_exceptions_is_the_cause():
    traceback_template = 'Traceback (most recent call last):\n  File "a.py", line 1, in {}\n    run()\n{}\n'
    chain_separator = "\nDuring handling of the above exception, another exception occurred:\n\n"
    paste = parse_paste(
        traceback_template.format("load", "KeyError: 'tray'")
        + chain_separator
        + traceback_template.format("main", ERROR_LINE)
    )
    assert [line.text for line in paste.lines] == ["KeyError: 'tray'", ERROR_LINE]
    assert paste.frames == ("load",)
    assert len(paste.failures) == 1


def test_unindented_traceback_does_not_separate_an_error_from_its_cause():
    frames = "".join(f'File "a.py", line {index}, in step{index}\nstep{index + 1}()\n' for index in range(20))
    paste = parse_paste(f"ERROR unsupported tray\nTraceback (most recent call last):\n{frames}{ERROR_LINE}")
    assert [[line.text for line in lines] for lines in paste.failures] == [
        ["ERROR unsupported tray", ERROR_LINE]
    ]


def test_lines_that_differ_only_in_numbers_are_deduplicated():
    assert len(parse_paste("\n".join(f"ERROR core {core} is not available" for core in range(9))).lines) == 1


def test_successful_log_has_only_plain_lines():
    paste = parse_paste(
        "Compiling quick-error v1.2\ntest fails_fast ... ok\n3 passed, 0 failed\nexited with code 0"
    )
    assert {line.role for line in paste.lines} == {"plain"}


def test_warning_ranks_first_only_if_there_is_no_error():
    warning = "WARNING: cannot find a colour profile"
    assert parse_paste(f"starting\n{warning}\ndone").lines[0].role == "warning"
    assert parse_paste(f"{ERROR_LINE}\n{warning}").lines[0].text == ERROR_LINE


def test_question_is_prose_and_program_output_is_not():
    assert parse_paste("Why does my print job get killed after an hour?").is_prose
    assert not parse_paste("inkd: command not found").is_prose


def test_unrelated_errors_are_separate_failures():
    paste = parse_paste(
        f"error: certificate has expired\n{build_info_log(50)}{ERROR_LINE}\nERROR exited with code 1"
    )
    assert [failure[0].text for failure in paste.failures] == [ERROR_LINE, "error: certificate has expired"]


@pytest.mark.parametrize(
    ("line", "expected_failure_count"),
    [
        ("bash: inkd-ls: command not found", 3),
        ("/bin/sh: 1: inkd-ls: not found", 3),
        ("cp: cannot stat 'a.ppd': No such file or directory", 3),
        ("cache not found, starting cold", 2),
    ],
)
def test_unlabelled_error_with_a_program_name_prefix_is_a_separate_failure(line, expected_failure_count):
    paste = parse_paste(
        f"{line}\n{build_info_log(50)}error: certificate has expired\n{build_info_log(50)}{ERROR_LINE}"
    )
    assert (len(paste.failures), paste.lines[0].text) == (expected_failure_count, ERROR_LINE)


def test_error_and_versions_are_extracted_from_a_long_log():
    paste = parse_paste(
        f"{build_info_log(100)}inkd version 4.1.0\n{build_info_log(9000)}{ERROR_LINE}\n{build_info_log(9000)}"
    )
    assert (paste.lines[0].number, paste.lines[0].text) == (9102, ERROR_LINE)
    assert "inkd version 4.1.0" in paste.text
    assert len(paste.text) <= 16_000


def test_error_in_the_middle_of_a_very_long_line_is_extracted():
    assert ERROR_LINE in parse_paste("working " * 20_000 + ERROR_LINE + " working" * 20_000).lines[0].text


@pytest.mark.parametrize(
    ("text", "expected_message"), [(" \n\u200b", "empty"), ("\x7fELF\x02\x01" + "\x00" * 40, "binary")]
)
def test_empty_or_binary_input_is_rejected(text, expected_message):
    with pytest.raises(CasebookError, match=expected_message):
        parse_paste(text)


def test_oversized_paste_is_rejected():
    with pytest.raises(CasebookError, match="32 MiB"):
        parse_paste("é" * (MAX_PASTE_BYTES // 2 + 1))


TEXT_FRAGMENTS = [line for trace_format in STACK_TRACE_FORMATS for line in trace_format.example.split("\n")]
TEXT_FRAGMENTS += [
    "\n",
    "\n",
    "\r",
    "```",
    "`",
    "> ",
    "\x1b[0m",
    "\\n",
    '{"msg": "',
    '"}',
    "12:00:00 ",
    "Caused by:",
    "x" * 80,
]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=5), max_size=25).map("".join))
def test_arbitrary_text_is_parsed_or_raises_casebook_error(text):
    assert len(extract_error_lines(text, 2)) <= 2
    assert all(extract_stack_frames(text))
    try:
        paste = parse_paste(text)
    except CasebookError:
        return
    assert paste.lines[0] in paste.failures[0]
    assert all(line.text and 0 <= line.weight <= 1 for line in paste.lines)


@pytest.mark.parametrize(
    ("text", "expected_line"),
    [
        (
            '{"level":"error","msg":"list invoices","error":"pq: remaining slots are reserved"}',
            "ERROR list invoices: pq: remaining slots are reserved",
        ),
        ("tray.py:23: UserWarning:\nThe tray is too old.\nBuy another.", "The tray is too old."),
        (
            "Error: could not start the spooler\njava.lang.NoClassDefFoundError: org/tray/Feeder",
            "java.lang.NoClassDefFoundError: org/tray/Feeder",
        ),
    ],
)
def test_line_that_describes_the_error_is_not_classified_as_a_wrapper(text, expected_line):
    assert expected_line in [line.text for line in parse_paste(text).lines if line.role != "wrapper"]
