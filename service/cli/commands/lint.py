"""Implement `casebook lint`, which validates case files."""

from pathlib import Path

import click

from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_text
from service.curation.lint import lint_cases


@click.command("lint")
@click.argument("cases_path", metavar="FOLDER", type=click.Path(exists=True, path_type=Path))
@click.pass_obj
def check_case_files(data_directory: Path, cases_path: Path) -> None:
    """Check a folder of cases. Exits with 1 if any has a fault.

    A case is also checked against its own thread, if the knowledge base has that.
    """
    case_count, violations = lint_cases(cases_path, open_knowledge_base(data_directory).store.entries)
    for violation in violations:
        print_text(violation)
    case_noun = "case" if case_count == 1 else "cases"
    violation_noun = "fault" if len(violations) == 1 else "faults"
    print_text(
        f"{case_count} {case_noun}, {len(violations)} {violation_noun}", fg="red" if violations else "green"
    )
    if violations:
        raise SystemExit(1)


command = check_case_files
