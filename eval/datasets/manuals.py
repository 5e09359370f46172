"""Build labelled queries from a Sphinx manual: each sample error message must retrieve its section.

    python -m eval.datasets.manuals docs.tar.gz --base-url https://docs.example/en/latest/ > queries.jsonl

Pages are parsed line by line, independently of the indexer's parser, so that its errors affect the score.
"""

import json
import re
import tarfile
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from textwrap import dedent
from urllib.parse import quote

import click
from docutils.nodes import make_id

_HEADING_UNDERLINE_PATTERN = re.compile(r"([=~^*#+\"'`-])\1{2,}")
_LITERAL_BLOCK_START_PATTERN = re.compile(
    r"\.\. (?:code|code-block):: *(?:bash|sh|shell|console|text|none)?$|(?!\.\. ).*::$"
)
_DIRECTIVE_OPTION_PATTERN = re.compile(r"\s*:[\w-]+:")
_LABELLED_MESSAGE_PATTERN = re.compile(r"\*\*Error message:?\*\*:? *(.+)", re.IGNORECASE)
_ERROR_WORD_PATTERN = re.compile(
    r"error|exception|fail|fatal|warn|unable|cannot|could not|mismatch", re.IGNORECASE
)
_COMMAND_OR_CODE_PATTERN = re.compile(r"\$ |#|>>>|export |sudo |pip |import |def |class |\S+@\S+\$ ")
_REMEDY_HEADING_PATTERN = re.compile("solution|resolution|workaround", re.IGNORECASE)
# A section with one of these headings is part of the preceding problem, and uses that problem's anchor.
_SUBSECTION_HEADING_PATTERN = re.compile(
    r"(?:solutions?|resolution|workarounds?|(?:root |common )?causes?|symptoms?"
    r"|error(?: message)?|description)\W*",
    re.IGNORECASE,
)


def extract_sample_messages(page: str) -> Iterator[tuple[str, str]]:
    """Yield the section anchor and the text of each error block or labelled error message in `page`."""
    lines = page.expandtabs().splitlines()
    anchor = ""
    is_in_remedy = False
    for index, line in enumerate(lines):
        if title := _get_heading_title(lines, index):
            is_in_remedy = bool(_REMEDY_HEADING_PATTERN.match(title))
            if not _SUBSECTION_HEADING_PATTERN.fullmatch(title):
                anchor = make_id(title)
        elif match := _LABELLED_MESSAGE_PATTERN.match(line):
            continuation_lines = takewhile(str.strip, lines[index + 1 :])
            yield anchor, " ".join([match[1], *continuation_lines]).replace("``", "")
        elif _LITERAL_BLOCK_START_PATTERN.match(line.strip()) and not is_in_remedy:
            indent = len(line) - len(line.lstrip())
            block = _extract_indented_block(lines[index + 1 :], indent)
            if _ERROR_WORD_PATTERN.search(block) and not _COMMAND_OR_CODE_PATTERN.match(block):
                yield anchor, block


def _get_heading_title(lines: list[str], index: int) -> str:
    """Return the title that `lines[index]` underlines, or an empty string if it is not an underline."""
    if index > 0 and _HEADING_UNDERLINE_PATTERN.fullmatch(lines[index].rstrip()):
        return lines[index - 1].strip()
    return ""


def _extract_indented_block(lines: list[str], parent_indent: int) -> str:
    """Return the leading `lines` that are indented more than `parent_indent`, without directive options."""
    block_lines = takewhile(lambda line: not line[: parent_indent + 1].strip(), lines)
    content_lines = [line for line in block_lines if not _DIRECTIVE_OPTION_PATTERN.match(line)]
    return dedent("\n".join(content_lines)).strip()


def _read_pages(archive: Path) -> dict[str, str]:
    """Return the .rst files in `archive` by path, omitting a top-level directory that contains them all."""
    pages = {}
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and member.name.endswith(".rst") and (file := tar.extractfile(member)):
                pages[member.name.removeprefix("./")] = file.read().decode(errors="replace")
    root_names = {path.split("/")[0] for path in pages}
    prefix = ""
    if len(root_names) == 1 and all("/" in path for path in pages):
        prefix = f"{root_names.pop()}/"
    return {path.removeprefix(prefix): text for path, text in sorted(pages.items())}


@click.command()
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--base-url", required=True, help="The one that the manual was added with.")
@click.option(
    "--pages",
    "path_pattern",
    default="trouble-?shoot|error-codes",
    show_default=True,
    help="A pattern for paths.",
)
def main(archive: Path, base_url: str, path_pattern: str) -> None:
    """Print a query, as JSON Lines, for each sample message in the manual's matching pages."""
    # If a message occurs in several sections, all of them are relevant.
    urls_by_message: dict[str, list[str]] = {}
    for path, page in _read_pages(archive).items():
        if re.search(path_pattern, path):
            page_url = f"{base_url.rstrip('/')}/{quote(path.removesuffix('.rst'))}.html"
            for anchor, message in extract_sample_messages(page):
                urls_by_message.setdefault(message, []).append(f"{page_url}#{anchor}")
    for number, (message, urls) in enumerate(urls_by_message.items(), 1):
        click.echo(json.dumps({"id": f"manual-{number}", "kind": "paste", "text": message, "relevant": urls}))


if __name__ == "__main__":
    main()
