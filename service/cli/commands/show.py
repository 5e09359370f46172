"""Implement `casebook show`, which prints one entry."""

from pathlib import Path

import click

from service.answering.pipeline import AnswerPipeline
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.answer import print_resolution
from service.cli.terminal.output import print_json, print_text
from service.models.entry_view import build_entry_view


@click.command("show")
@click.argument("id_or_url")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the whole text and the comments.")
@click.pass_obj
def show_entry(data_directory: Path, id_or_url: str, as_json: bool) -> None:
    """Show one entry with its resolution."""
    pipeline = AnswerPipeline(open_knowledge_base(data_directory))
    entry = build_entry_view(pipeline.get_entry(id_or_url))
    if as_json:
        print_json(entry)
        return
    print_text(entry.title, bold=True)
    print_text(entry.url, fg="blue")
    print_text(f"{entry.kind} in {entry.source}, id {entry.id}", dim=True)
    for problem in entry.problems:
        if problem.symptoms:
            print_text()
            print_text("Symptom", bold=True)
            print_text("\n".join(problem.symptoms), indent=2)
        print_resolution(problem.cause, problem.resolution)


command = show_entry
