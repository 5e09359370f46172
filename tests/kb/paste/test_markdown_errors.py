import pytest

from kb.paste import extract_error_lines

ERROR_LINE = "OSError: cannot open the spool directory"


def test_line_after_a_failure_header_is_extracted_as_the_cause():
    post = "```\n* What went wrong:\nExecution failed for task ':ink'.\n> Java heap space\n```"
    assert extract_error_lines(post)[0].text == "Java heap space"


def test_error_line_is_extracted_from_a_code_block():
    post = f"It fails with an error:\n```\n$ inkd\n{ERROR_LINE}\n```"
    assert [line.text for line in extract_error_lines(post)] == [ERROR_LINE]


@pytest.mark.parametrize(
    "text",
    [
        "I think the error is that we cannot open the spool.",
        "The build failed because `ink` was not found in `PATH`.",
        "```python\ntry:\n    run()\nexcept OSError:\n    raise ValueError('cannot open')\n```",
        "",
    ],
)
def test_prose_and_source_code_are_not_error_lines(text):
    assert extract_error_lines(text) == ()
