"""Generate numbered synthetic cases for durability tests. Each fix states its case number and revision."""

import re
from collections.abc import Mapping
from pathlib import Path
from random import Random

# The revision of each case, by case number.
Revisions = dict[int, int]

_CONSONANTS = "bdfgklmnprstvz"
_VOWELS = "aeiou"
_SYLLABLES_PER_WORD = 4
_FIX_COMMAND_PATTERN = re.compile(r"mend --case (\d+) --revision (\d+)")


def build_error_message(case_number: int) -> str:
    """Return the error message of case `case_number`, made of pseudowords that are seeded by that number."""
    rng = Random(case_number)
    error_type = f"{_generate_word(rng).title()}Error"
    subject = f"{_generate_word(rng)} {_generate_word(rng)}"
    component = f"{_generate_word(rng)} {_generate_word(rng)}"
    return f"{error_type}: {subject} was refused by the {component}"


def render_case(case_number: int, revision: int) -> str:
    """Return the Markdown file of case `case_number` at `revision`."""
    message = build_error_message(case_number)
    title, _, _ = message.partition(" was")
    fix = f"Run `mend --case {case_number} --revision {revision}`."
    return f"# {title}\n\n## Symptom\n\n```\n{message}\n```\n\n## Fix\n\n{fix}\n"


def find_quoted_case(text: str) -> tuple[int, int] | None:
    """Return the case number and revision of the first fix that `text` quotes, or None if it quotes none."""
    match = _FIX_COMMAND_PATTERN.search(text)
    if match is None:
        return None
    case_number, revision = match.groups()
    return int(case_number), int(revision)


def write_cases(directory: Path, revisions: Mapping[int, int]) -> None:
    """Write a file in `directory` for each case in `revisions`, and delete the files of all other cases."""
    directory.mkdir(parents=True, exist_ok=True)
    for path in directory.iterdir():
        if int(path.stem) not in revisions:
            path.unlink()
    for case_number, revision in revisions.items():
        (directory / f"{case_number}.md").write_text(render_case(case_number, revision))


def _generate_word(rng: Random) -> str:
    return "".join(rng.choice(_CONSONANTS) + rng.choice(_VOWELS) for _ in range(_SYLLABLES_PER_WORD))
