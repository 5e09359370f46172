"""Implement `casebook chat`, an interactive conversation about a paste."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from indexer.formats.decoding import decode_text
from kb.errors import CasebookError, NotFoundError
from service.application import Application
from service.cli.bootstrap import open_pipeline
from service.cli.terminal.answer import print_answer
from service.cli.terminal.output import print_text, print_warning
from service.models.answer import Answer
from service.models.principal import LOCAL_PRINCIPAL
from service.models.remedies import has_same_recommendation

GREETING = """Paste an error and press Enter. Then say "that didn't work", "why?" or "I'm on …".
/report prints an issue report, /forget deletes this conversation, and /quit or Ctrl-D leaves."""
EXIT_COMMANDS = ("/quit", "/exit", "quit", "exit")
CODE_FENCE = "```"


@click.command("chat")
@click.option("--conversation", "conversation_id", metavar="ID", help="Continue this conversation.")
@click.pass_obj
def run_chat(data_directory: Path, conversation_id: str | None) -> None:
    """Work through an error: paste it, then say how the fix went.

    From a pipe, an empty line ends a message, unless it stands between two lines of ```.
    """
    application = Application(open_pipeline(data_directory))
    answer = None
    if conversation_id:
        answer = application.get_conversation(conversation_id, LOCAL_PRINCIPAL)[-1].answer
        print_answer(answer)
    messages = _read_terminal_messages() if sys.stdin.isatty() else _read_piped_messages()
    for message in messages:
        if message.strip() in EXIT_COMMANDS:
            break
        try:
            answer = _handle_message(application, message, answer)
        except CasebookError as error:
            print_warning(f"Error: {error}")
            if isinstance(error, NotFoundError):
                # The conversation has expired or was deleted, so the next message starts a new one.
                answer = None
        print_text()
    if answer and application.paste_retention_days:
        print_warning(f"To continue: casebook chat --conversation {answer.conversation}")


def _handle_message(application: Application, message: str, previous_answer: Answer | None) -> Answer | None:
    """Print the response to `message`. Return the conversation's latest answer, or None if it is deleted."""
    conversation_id = previous_answer.conversation if previous_answer else None
    if message.strip() in ("/report", "/forget"):
        if previous_answer is None or conversation_id is None:
            raise CasebookError("Paste an error first.")
        if message.strip() == "/report":
            print_text(application.build_issue_report(previous_answer))
            return previous_answer
        application.delete_conversation(conversation_id, LOCAL_PRINCIPAL)
        print_text("This conversation is deleted.")
        return None
    answer = application.answer_message(message, LOCAL_PRINCIPAL, conversation=conversation_id)
    if previous_answer and answer.reply and has_same_recommendation(answer, previous_answer):
        print_text(answer.reply, bold=True)
    else:
        print_answer(answer)
        _print_summary(application, answer)
    return answer


def _print_summary(application: Application, answer: Answer) -> None:
    """Print a language model's summary of `answer`, if one is configured."""
    for index, sentence in enumerate(application.summary_generator.stream_summary(answer)):
        if index == 0:
            print_text()
            print_text("In short, by a language model", bold=True)
        urls = ", ".join(citation.url for citation in sentence.citations)
        print_text(f"{sentence.text} ({urls})", indent=2)
        if sentence.caution:
            print_text(f"Caution: {sentence.caution}", indent=2, fg="red", bold=True)


def _read_terminal_messages() -> Iterator[str]:
    """Yield the messages entered at a prompt. Bracketed paste keeps a multi-line paste in one message."""
    # Imported here so that piped input does not load prompt_toolkit.
    from prompt_toolkit import PromptSession

    print_text(GREETING, dim=True)
    session: PromptSession[str] = PromptSession("> ")
    while True:
        try:
            message = session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if message.strip():
            yield message


def _read_piped_messages() -> Iterator[str]:
    """Yield the messages on stdin, which are separated by empty lines outside code fences."""
    lines: list[str] = []
    is_in_code_block = False
    for line in map(decode_text, sys.stdin.buffer):
        if line.startswith(CODE_FENCE) and line.count(CODE_FENCE) == 1:
            is_in_code_block = not is_in_code_block
        elif line.strip() or (is_in_code_block and lines):
            lines.append(line)
        elif lines:
            yield "".join(lines)
            lines = []
    if lines:
        yield "".join(lines)


command = run_chat
