"""Convert a block of program output to a symptom whose first line identifies the problem."""

import re

from kb.paste import extract_error_lines
from kb.text.markdown import wrap_in_fence

# A block of up to this many lines is assumed to be a curator's excerpt rather than a complete log.
_MAX_EXCERPT_LINES = 3
# The limit is higher if the block's first line is the cause of the failure.
_MAX_CAUSE_FIRST_EXCERPT_LINES = 6
# A traceback, shell prompt or exception chain shows that a block is unedited output.
_RAW_OUTPUT_PATTERN = re.compile(r"\A\s*(?:Traceback \(|[$>] )|\nCaused by:")


def extract_log_symptom(output: str) -> str:
    """Return the key error lines of `output`, or all of it if it starts with its cause or has none."""
    lines = extract_error_lines(wrap_in_fence(output)) if "\n" in output else ()
    if not lines or lines[0].role != "cause" or output.lstrip().startswith(lines[0].text):
        return output
    return "\n".join(line.text for line in lines)


def extract_curated_symptom(block: str) -> str:
    """Return `block` unchanged if it is a curator's excerpt, or its key error lines if it is a full log."""
    lines = block.strip().split("\n")
    starts_with_cause = len(lines) > 1 and any(
        line.role == "cause" for line in extract_error_lines(wrap_in_fence(lines[0]))
    )
    max_lines = _MAX_CAUSE_FIRST_EXCERPT_LINES if starts_with_cause else _MAX_EXCERPT_LINES
    is_excerpt = len(lines) <= max_lines and not _RAW_OUTPUT_PATTERN.search(block)
    return block if is_excerpt else extract_log_symptom(block)
