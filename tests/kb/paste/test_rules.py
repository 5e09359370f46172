import re

import pytest

from kb.paste import extract_stack_frames, parse_paste
from kb.paste.classification import ERROR_LABEL_RULES, SOURCE_CODE_RULES, SUCCESS_RULES, WRAPPER_RULES
from kb.paste.messages import LOG_PREFIX_RULES
from kb.paste.stack_formats import STACK_TRACE_FORMATS


@pytest.mark.parametrize("example", [trace_format.example for trace_format in STACK_TRACE_FORMATS])
def test_each_stack_trace_format_yields_its_cause_and_its_frames_innermost_first(example):
    paste = parse_paste(example)
    assert "disk is full" in paste.lines[0].text
    assert paste.lines[0].role == "cause"
    assert [frame[-4:] for frame in paste.frames] == ["load", "main"]
    assert len(paste.failures) == 1
    assert extract_stack_frames(f"It stops:\n```\n{example}\n```") == paste.frames


@pytest.mark.parametrize(("pattern", "example"), LOG_PREFIX_RULES)
def test_each_log_prefix_is_removed(pattern, example):
    assert re.match(pattern, example)
    assert parse_paste(example + "error: disk is full").lines[0].text == "error: disk is full"


@pytest.mark.parametrize(("pattern", "example"), ERROR_LABEL_RULES)
def test_each_error_label_classifies_a_line_as_a_cause(pattern, example):
    assert re.search(pattern, example)
    assert parse_paste(example).lines[0].role == "cause"


@pytest.mark.parametrize(("pattern", "example"), WRAPPER_RULES)
def test_each_wrapper_ranks_below_the_cause(pattern, example):
    assert re.search(pattern, example.lower())
    paste = parse_paste(f"error: disk is full\nERROR {example}")
    assert [line.role for line in paste.lines] == ["cause", "wrapper"]


@pytest.mark.parametrize(("pattern", "example"), SOURCE_CODE_RULES + SUCCESS_RULES)
def test_source_code_and_success_messages_are_not_errors(pattern, example):
    assert re.search(pattern, example.lower())
    assert parse_paste(example).lines[0].role == "plain"
