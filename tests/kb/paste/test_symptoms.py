import pytest

from kb.case_format.parser import parse_case
from kb.manuals.problems import extract_problems

ERROR_LINE = "OSError: cannot open the spool directory"
STACK_FRAMES = "".join(
    f'  File "a.py", line {index}, in step{index}\n    step{index + 1}()\n' for index in range(9)
)
LOGS = [
    f"$ inkd start\nTraceback (most recent call last):\n{STACK_FRAMES}{ERROR_LINE}",
    f"Starting\nReading ink.toml\n{ERROR_LINE}\nerror: command failed with exit code 1",
]


def parse_case_symptom(code_block):
    case = parse_case(
        f"# Stops\n## Symptom\n```\n{code_block}\n```\n## Fix\nMake it.", "a.md", "file:///a.md"
    )
    (symptom,) = case.problems[0].symptoms
    return symptom


@pytest.mark.parametrize("log", LOGS)
def test_symptom_of_a_full_log_in_a_case_starts_with_the_cause(log):
    assert parse_case_symptom(log).splitlines()[0] == ERROR_LINE


@pytest.mark.parametrize("log", LOGS)
def test_symptom_of_a_full_log_in_a_manual_starts_with_the_cause(log):
    (problem,) = extract_problems("Stops", f"```\n{log}\n```\n\n## Solution\n\nMake it.", "", str)
    assert problem.symptoms[0].splitlines()[0] == ERROR_LINE


@pytest.mark.parametrize(
    "code_block",
    [
        f"Only one tray allowed!\n{ERROR_LINE}",
        f"Unsupported tray <*>\nUse another\n{ERROR_LINE}\nError: NoStart",
    ],
)
def test_curated_symptom_lines_keep_their_order(code_block):
    assert parse_case_symptom(code_block) == code_block
