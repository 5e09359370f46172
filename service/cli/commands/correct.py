"""Implement `casebook correct`, which creates, lists and undoes corrections."""

import getpass
from dataclasses import asdict, replace
from pathlib import Path

import click

from kb.entries import Entry
from kb.errors import CasebookError
from service.answering.pipeline import AnswerPipeline
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_json, print_text
from service.corrections.manager import CorrectionManager
from service.models.correction import Correction
from service.models.principal import LOCAL_PRINCIPAL, Principal
from service.models.remedies import collapse_whitespace, list_remedies

MAX_CORRECTION_TEXT_CHARS = 200


@click.group("correct")
def manage_corrections() -> None:
    """Correct an answer, at once and on every surface. ENTRY is an id or an address."""


@manage_corrections.command("hide")
@click.argument("id_or_url", metavar="ENTRY")
@click.pass_obj
def hide_entry(data_directory: Path, id_or_url: str) -> None:
    """Hide an entry."""
    manager = _open_correction_manager(data_directory)
    _print_new_correction(manager.hide_entry(id_or_url, _get_local_principal()))


@manage_corrections.command("hide-step")
@click.argument("id_or_url", metavar="ENTRY")
@click.argument("step_selector", metavar="STEP")
@click.pass_obj
def hide_step(data_directory: Path, id_or_url: str, step_selector: str) -> None:
    """Hide a step. STEP is its number in the best fix, or words that only it has."""
    pipeline = AnswerPipeline(open_knowledge_base(data_directory))
    stored_entry = pipeline.get_entry(id_or_url)
    step_texts = _find_step_texts(stored_entry.entry, step_selector)
    if len(step_texts) != 1:
        raise CasebookError(
            f'"{step_selector}" names {len(step_texts)} steps, not one. '
            f"`casebook show {stored_entry.id}` lists them."
        )
    correction = pipeline.corrections.hide_step(stored_entry.id, step_texts[0], _get_local_principal())
    _print_new_correction(correction)


@manage_corrections.command("pick-fix")
@click.argument("id_or_url", metavar="ENTRY")
@click.argument("comment", required=False)
@click.pass_obj
def pick_fix(data_directory: Path, id_or_url: str, comment: str | None) -> None:
    """Make a comment the fix. COMMENT is its number or address; a comment's address alone will do."""
    manager = _open_correction_manager(data_directory)
    _print_new_correction(manager.pick_fix(id_or_url, comment or id_or_url, _get_local_principal()))


@manage_corrections.command("not-this-error")
@click.argument("id_or_url", metavar="ENTRY")
@click.argument("error_line", metavar="ERROR")
@click.pass_obj
def exclude_error(data_directory: Path, id_or_url: str, error_line: str) -> None:
    """Stop an entry from matching an error line."""
    manager = _open_correction_manager(data_directory)
    _print_new_correction(manager.exclude_error(id_or_url, error_line, _get_local_principal()))


@manage_corrections.command("notice")
@click.argument("error_pattern", metavar="ERROR")
@click.argument("text")
@click.option("--hours", type=float, default=24, show_default=True, help="How long it stays.")
@click.option("--internal", "is_internal", is_flag=True, help="Do not show it to the public.")
@click.pass_obj
def pin_notice(data_directory: Path, error_pattern: str, text: str, hours: float, is_internal: bool) -> None:
    """Pin TEXT to every answer to ERROR, which is a line or part of one, with <*> for what varies."""
    manager = _open_correction_manager(data_directory)
    notice = manager.pin_notice(
        error_pattern, text, _get_local_principal(), hours=hours, internal=is_internal
    )
    _print_new_correction(notice)


@manage_corrections.command("undo")
@click.argument("correction_id", metavar="NUMBER", type=int)
@click.pass_obj
def undo_correction(data_directory: Path, correction_id: int) -> None:
    """Undo a correction."""
    manager = _open_correction_manager(data_directory)
    _print_correction(manager.undo_correction(correction_id, _get_local_principal()))


@manage_corrections.command("log")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def list_corrections(data_directory: Path, as_json: bool) -> None:
    """List every correction, the newest first."""
    corrections = _open_correction_manager(data_directory).list_corrections(LOCAL_PRINCIPAL)
    if as_json:
        print_json([asdict(correction) | {"state": correction.state} for correction in corrections])
        return
    for correction in corrections:
        _print_correction(correction)
    if not corrections:
        print_text("There are no corrections yet.")


def _find_step_texts(entry: Entry, step_selector: str) -> list[str]:
    """Return the texts of the steps in `entry` that `step_selector` selects.

    `step_selector` is either a step number in the first remedy or a case-insensitive substring of a step.
    """
    entry_remedies = [remedy for problem in entry.problems for remedy in list_remedies(problem.resolution)]
    if step_selector.isdecimal():
        steps = entry_remedies[0].steps if entry_remedies else ()
        return [step.text for step_number, step in enumerate(steps, 1) if str(step_number) == step_selector]
    substring = collapse_whitespace(step_selector).lower()
    unique_texts = dict.fromkeys(step.text for remedy in entry_remedies for step in remedy.steps)
    return [text for text in unique_texts if substring in collapse_whitespace(text).lower()]


def _open_correction_manager(data_directory: Path) -> CorrectionManager:
    return AnswerPipeline(open_knowledge_base(data_directory)).corrections


def _get_local_principal() -> Principal:
    """Return LOCAL_PRINCIPAL, named after the operating system user if that user has a name."""
    try:
        return replace(LOCAL_PRINCIPAL, name=getpass.getuser())
    except KeyError, OSError:
        # In a container, the user ID may have no entry in the password database.
        return LOCAL_PRINCIPAL


def _print_new_correction(correction: Correction) -> None:
    _print_correction(correction)
    print_text(f"To undo it: casebook correct undo {correction.id}", dim=True)


def _print_correction(correction: Correction) -> None:
    print_text(
        f"{correction.id}  {correction.kind}, {correction.state}; "
        f"by {correction.made_by} at {correction.made_at}",
        bold=True,
    )
    details = [correction.title, correction.url]
    if correction.error:
        details.append(f"Error: {correction.error}")
    details.append(collapse_whitespace(correction.text)[:MAX_CORRECTION_TEXT_CHARS])
    if correction.until:
        visibility = ", not for the public" if correction.internal else ""
        details.append(f"Until {correction.until}{visibility}")
    if correction.undone_at:
        details.append(f"Undone by {correction.undone_by} at {correction.undone_at}")
    print_text("\n".join(filter(None, details)), indent=3)


command = manage_corrections
