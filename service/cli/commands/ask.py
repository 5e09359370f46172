"""Implement `casebook ask`, which looks up one paste."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

import click

from kb.errors import CasebookError
from kb.paste import MAX_PASTE_BYTES
from service.cli.lookup import request_answer, server_option, source_option
from service.cli.terminal.answer import print_answer
from service.cli.terminal.output import print_json, print_warning
from service.runtime import IS_WINDOWS

EOF_KEYS = "Ctrl-Z and Enter on a new line" if IS_WINDOWS else "Ctrl-D"


@click.command("ask")
@click.argument("text", nargs=-1)
@click.option("--file", "-f", "log_file", type=click.File("rb"), help="Read the log from this file.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "markdown", "json"], case_sensitive=False),
    default="text",
    help="Markdown suits a job summary or an issue comment.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--limit", type=click.IntRange(min=1), help="List this many matches, whatever the verdict.")
@source_option
@server_option
@click.pass_obj
def look_up_paste(
    data_directory: Path,
    text: tuple[str, ...],
    log_file: BinaryIO | None,
    output_format: str,
    as_json: bool,
    limit: int | None,
    sources: tuple[str, ...],
    server_url: str | None,
) -> None:
    """Look up an error, a log or a question.

    It is TEXT, --file or standard input.
    """
    answer = request_answer(_read_paste(text, log_file), data_directory, server_url, sources, limit)
    if as_json or output_format == "json":
        print_json(answer)
    elif output_format == "markdown":
        # Imported here to keep markdown_it off the start-up of the other formats.
        from service.rendering.markdown import render_answer_markdown

        click.echo(render_answer_markdown(answer), nl=False)
    else:
        print_answer(answer, show_all_matches=limit is not None)


def _read_paste(words: tuple[str, ...], log_file: BinaryIO | None) -> str:
    """Return the paste from `words`, or from `log_file`, or from stdin if neither is given."""
    if words and log_file:
        raise click.UsageError("Give TEXT or --file, not both.")
    if words and words != ("-",):
        if len(words) == 1 and os.path.isfile(words[0]):  # noqa: PTH113  (`Path` raises on a long text)
            print_warning(f"Looking up the words “{words[0]}”. To look up that file's contents, use --file.")
        return " ".join(words)
    if log_file is None and sys.stdin.isatty():
        print_warning(f"Paste the error, then press {EOF_KEYS}.")
    paste_bytes = (log_file or sys.stdin.buffer).read(MAX_PASTE_BYTES + 1)
    if len(paste_bytes) > MAX_PASTE_BYTES:
        raise CasebookError(f"The log is over {MAX_PASTE_BYTES >> 20} MiB. Send the part around the failure.")
    # Imported here so that a paste in the arguments does not load the file format parsers.
    from indexer.formats.decoding import decode_text

    return decode_text(paste_bytes)


command = look_up_paste
