"""Implement `casebook feedback`, which records and exports ratings of matches."""

from pathlib import Path

import click

from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_text, print_warning
from service.models.principal import LOCAL_PRINCIPAL


@click.group("feedback")
def manage_feedback() -> None:
    """Rate a match, or export the ratings. ANSWER and MATCH are the ids in `casebook ask --json`."""


@manage_feedback.command("fixed", help="This fixed it.")
@click.argument("answer_id", metavar="ANSWER")
@click.argument("match_id", metavar="MATCH")
@click.pass_obj
def record_positive_feedback(data_directory: Path, answer_id: str, match_id: str) -> None:
    """Record that `match_id` in `answer_id` fixed the problem."""
    _record_feedback(data_directory, answer_id, match_id, helped=True)


@manage_feedback.command("not-my-problem", help="This match is another problem.")
@click.argument("answer_id", metavar="ANSWER")
@click.argument("match_id", metavar="MATCH")
@click.pass_obj
def record_negative_feedback(data_directory: Path, answer_id: str, match_id: str) -> None:
    """Record that `match_id` in `answer_id` describes a different problem."""
    _record_feedback(data_directory, answer_id, match_id, helped=False)


@manage_feedback.command("export")
@click.pass_obj
def export_feedback(data_directory: Path) -> None:
    """Print the rated pastes as JSON Lines for `casebook eval`."""
    application = Application(AnswerPipeline(open_knowledge_base(data_directory)))
    json_lines = "".join(application.usage.export_labelled_queries(LOCAL_PRINCIPAL))
    click.echo(json_lines, nl=False)
    if not json_lines:
        print_warning("No paste that is still kept has been rated.")


def _record_feedback(data_directory: Path, answer_id: str, match_id: str, *, helped: bool) -> None:
    application = Application(AnswerPipeline(open_knowledge_base(data_directory)))
    application.record_feedback(answer_id, match_id, helped, LOCAL_PRINCIPAL)
    print_text("Recorded.")


command = manage_feedback
