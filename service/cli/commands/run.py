"""Implement `casebook run`, which runs a command and looks up its output if it fails."""

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import click

from kb.errors import CasebookError
from service.cli.lookup import request_answer, server_option, source_option
from service.cli.terminal.relay import relay_command
from service.rendering.control_characters import strip_control_characters


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("command_line", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option(
    "--summary", "summary_path", metavar="FILE", help="Also append the answer to this file, in Markdown."
)
@source_option
@server_option
@click.pass_obj
def run_command(
    data_directory: Path,
    command_line: tuple[str, ...],
    summary_path: str | None,
    sources: tuple[str, ...],
    server_url: str | None,
) -> None:
    """Run a command and, if it fails, look up its output.

    Its output, signals and exit status pass through. The answer goes to standard error.
    """
    result = relay_command(command_line)
    if result.status and result.output.strip() and not result.was_interrupted:
        # No error in the lookup may replace the command's exit status.
        with suppress(OSError, KeyboardInterrupt):
            click.echo("\n── Casebook ──", err=True)
            try:
                _print_lookup(result.output, data_directory, server_url, sources, summary_path)
            except Exception as error:
                cause = str(error) if isinstance(error, CasebookError | OSError) else repr(error)
                click.echo(strip_control_characters(f"The lookup failed: {cause}"), err=True)
    result.propagate_exit()


def _print_lookup(
    output: bytes,
    data_directory: Path,
    server_url: str | None,
    sources: tuple[str, ...],
    summary_path: str | None,
) -> None:
    """Print the answer to `output` to stderr, and append it to `summary_path` in Markdown if that is set."""
    # Imported here so that they do not delay a command that succeeds.
    from indexer.formats.decoding import decode_text
    from service.cli.terminal.answer import print_answer

    answer = request_answer(decode_text(output), data_directory, server_url, sources)
    with redirect_stdout(sys.stderr):
        print_answer(answer)
    if summary_path:
        # Imported here so that markdown_it is loaded only for a summary.
        from service.rendering.markdown import render_answer_markdown

        with Path(summary_path).open("a", encoding="utf-8") as summary_file:
            summary_file.write(f"\n{render_answer_markdown(answer)}")


command = run_command
