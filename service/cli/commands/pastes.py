"""Implement `casebook pastes`, which lists and deletes stored pastes."""

from pathlib import Path

import click

from service.answering.pipeline import AnswerPipeline
from service.application import Application
from service.cli.bootstrap import open_knowledge_base
from service.cli.terminal.output import print_text
from service.models.principal import LOCAL_PRINCIPAL

MAX_ERROR_LINE_CHARS = 200


@click.group("pastes")
def manage_pastes() -> None:
    """See and delete the pastes that are kept."""


@manage_pastes.command("list")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="Most pastes.")
@click.pass_obj
def list_pastes(data_directory: Path, limit: int) -> None:
    """List the latest pastes."""
    application = Application(AnswerPipeline(open_knowledge_base(data_directory)))
    turns = application.list_recent_turns(LOCAL_PRINCIPAL, limit, all_principals=True)
    for turn in turns:
        answer = turn.answer
        print_text(
            f"{turn.asked_at:%Y-%m-%d %H:%M}  {turn.principal_name}  {answer.verdict}  {answer.conversation}",
            bold=True,
        )
        print_text(answer.error.lines[0].text[:MAX_ERROR_LINE_CHARS], indent=2)
    if not turns:
        print_text("No pastes are kept.")


@manage_pastes.command("forget")
@click.argument("conversation_id", metavar="[CONVERSATION]", required=False)
@click.option("--asker", "principal_name", metavar="NAME", help="Everything that this person pasted.")
@click.option("--all", "delete_all", is_flag=True, help="Everyone's pastes.")
@click.pass_obj
def delete_pastes(
    data_directory: Path, conversation_id: str | None, principal_name: str | None, delete_all: bool
) -> None:
    """Delete pastes for good. Shared links, votes and totals stay."""
    selectors = [selector for selector in (conversation_id, principal_name, delete_all) if selector]
    if len(selectors) != 1:
        raise click.UsageError("Give one of CONVERSATION, --asker and --all.")
    application = Application(AnswerPipeline(open_knowledge_base(data_directory)))
    if conversation_id:
        deleted_count = application.delete_conversation(conversation_id, LOCAL_PRINCIPAL)
    else:
        deleted_count = application.delete_pastes(LOCAL_PRINCIPAL, principal_name or None)
    noun = "message" if deleted_count == 1 else "messages"
    print_text(f"Deleted {deleted_count} {noun}.")


command = manage_pastes
