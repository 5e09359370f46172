"""The benchmark of `casebook add` on the same content, rendered in each supported file format."""

import csv
import html
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from eval.benchmarks.speed.installation import Installation
from eval.benchmarks.speed.issues import read_issues
from eval.benchmarks.speed.timing import format_table

DEFAULT_ENTRY_COUNTS = (10, 400)
MIN_FIELD_WORDS = 4
MAX_FIELD_WORDS = 60


class SampleEntry(NamedTuple):
    """The content of one entry. Each text is one line of alphanumeric words, so no format needs escaping."""

    number: int
    title: str
    problem: str
    fix: str


# File contents by relative path.
FileContents = dict[str, str | bytes]


def build_sample_entries(tracker_directory: Path, count: int) -> list[SampleEntry]:
    """Return up to `count` sample entries, numbered from 1, built from the issues in `tracker_directory`."""
    sample_texts = islice(_iter_sample_texts(tracker_directory), count)
    return [SampleEntry(number, *texts) for number, texts in enumerate(sample_texts, 1)]


def _iter_sample_texts(tracker_directory: Path) -> Iterator[list[str]]:
    """Yield the title, body and last comment of each issue that has MIN_FIELD_WORDS words in all three."""
    for issue in read_issues(tracker_directory):
        if not issue["comments"]:
            continue
        texts = (issue["title"], issue["body"], issue["comments"][-1]["body"])
        word_lists = [_extract_alphanumeric_words(text) for text in texts]
        if all(len(words) >= MIN_FIELD_WORDS for words in word_lists):
            yield [" ".join(words) for words in word_lists]


def _extract_alphanumeric_words(text: str) -> list[str]:
    """Return the first MAX_FIELD_WORDS words of `text` that consist of ASCII letters and digits."""
    return [word for word in text.split() if word.isascii() and word.isalnum()][:MAX_FIELD_WORDS]


def _render_separate_files(
    extension: str, render_sample: Callable[[SampleEntry], str], samples: Sequence[SampleEntry]
) -> FileContents:
    """Return one file for each of `samples`, named by its number and `extension`."""
    return {f"{sample.number}.{extension}": render_sample(sample) for sample in samples}


def _render_markdown(sample: SampleEntry) -> str:
    return f"# {sample.title}\n\n{sample.problem}\n\n{sample.fix}\n"


def _render_case(sample: SampleEntry) -> str:
    return f"# {sample.title}\n\n## Symptom\n\n```\n{sample.problem}\n```\n\n## Resolution\n\n{sample.fix}\n"


def _render_rst(sample: SampleEntry) -> str:
    return f"{sample.title}\n{'=' * len(sample.title)}\n\n{sample.problem}\n\n.. note:: {sample.fix}\n"


def _render_html(sample: SampleEntry) -> str:
    title, problem, fix = map(html.escape, (sample.title, sample.problem, sample.fix))
    return f"<body><nav>Home</nav><main><h1>{title}</h1><p>{problem}</p><p>{fix}</p></main></body>"


def _render_notebook(sample: SampleEntry) -> str:
    cell = {"cell_type": "markdown", "source": _render_markdown(sample)}
    return json.dumps({"nbformat": 4, "cells": [cell]})


def _render_plain_text(sample: SampleEntry) -> str:
    return f"{sample.title}\n\nPROBLEM\n{sample.problem}\n\nSOLUTION\n{sample.fix}\n"


def _render_copied_thread(sample: SampleEntry) -> str:
    """Return `sample` as the text of an issue page that was copied from a browser."""
    posts = (("asker", sample.problem), ("helper", sample.fix))
    body = "".join(f"{author} commented 2 months ago\n\n{text}\n\n" for author, text in posts)
    return f"{sample.title} #{sample.number}\n\nClosed asker closed 2 months ago\n\n{body}"


def _render_pdf(samples: Sequence[SampleEntry]) -> FileContents:
    """Return one PDF file with a page for each of `samples`."""
    writer = PdfWriter()
    font_properties = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font_properties.items()})
    resources = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    for sample in samples:
        page = writer.add_blank_page(width=600, height=800)
        page[NameObject("/Resources")] = resources
        text_operators = "".join(f"({line}) Tj T* " for line in (sample.title, sample.problem, sample.fix))
        stream = ContentStream(None, None)
        stream.set_data(f"BT /F 3 Tf 9 TL 9 700 Td {text_operators}ET".encode())
        page.replace_contents(stream)
    output = io.BytesIO()
    writer.write(output)
    return {"manual.pdf": output.getvalue()}


def _render_github_export(samples: Sequence[SampleEntry]) -> FileContents:
    issues = [
        {
            "number": number,
            "url": f"https://github.com/example/notes/issues/{number}",
            "title": title,
            "body": problem,
            "comments": [{"body": fix}],
        }
        for number, title, problem, fix in samples
    ]
    return {"issues.json": json.dumps(issues)}


def _render_jira_export(samples: Sequence[SampleEntry]) -> FileContents:
    issues = [
        {
            "key": f"N-{number}",
            "fields": {"summary": title, "description": problem, "comment": {"comments": [{"body": fix}]}},
        }
        for number, title, problem, fix in samples
    ]
    return {"search.json": json.dumps({"issues": issues})}


def _render_slack_export(samples: Sequence[SampleEntry]) -> FileContents:
    """Return an export of one channel, with a thread of two messages for each of `samples`."""
    messages = [
        {
            "type": "message",
            "user": f"U{message_index}",
            "text": text,
            "thread_ts": f"1700000000.{2 * number:06}",
            "ts": f"1700000000.{2 * number + message_index:06}",
        }
        for number, title, problem, fix in samples
        for message_index, text in enumerate((f"{title}\n{problem}", fix))
    ]
    return {
        "channels.json": json.dumps([{"id": "C1", "name": "help"}]),
        "help/2023-11-14.json": json.dumps(messages),
    }


def _render_csv(header: Sequence[str], samples: Sequence[SampleEntry]) -> FileContents:
    output = io.StringIO()
    csv.writer(output).writerows((header, *samples))
    return {"table.csv": output.getvalue()}


RENDERERS_BY_FORMAT: dict[str, Callable[[Sequence[SampleEntry]], FileContents]] = {
    "Cases": partial(_render_separate_files, "md", _render_case),
    "Markdown": partial(_render_separate_files, "md", _render_markdown),
    "reStructuredText": partial(_render_separate_files, "rst", _render_rst),
    "HTML": partial(_render_separate_files, "html", _render_html),
    "Notebooks": partial(_render_separate_files, "ipynb", _render_notebook),
    "Text": partial(_render_separate_files, "txt", _render_plain_text),
    "PDF": _render_pdf,
    "Copied threads": partial(_render_separate_files, "txt", _render_copied_thread),
    "GitHub export": _render_github_export,
    "Jira JSON": _render_jira_export,
    "Jira CSV": partial(_render_csv, ("Issue id", "Summary", "Description", "Comment")),
    "Spreadsheet of cases": partial(_render_csv, ("Id", "Title", "Problem", "Solution")),
    "Slack export": _render_slack_export,
}


def write_files(output_directory: Path, files: FileContents) -> None:
    """Write `files` under `output_directory`, creating directories as needed."""
    for relative_path, content in files.items():
        path = output_directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def benchmark_formats(
    tracker_directory: Path,
    format_names: Iterable[str] = RENDERERS_BY_FORMAT,
    entry_counts: Sequence[int] = DEFAULT_ENTRY_COUNTS,
) -> str:
    """Return a table of the seconds that `casebook add` takes, by `format_names` and `entry_counts`."""
    samples = build_sample_entries(tracker_directory, max(entry_counts))
    batches = [samples[:entry_count] for entry_count in entry_counts]
    rows: list[list[str | float]] = []
    for format_name in format_names:
        render_files = RENDERERS_BY_FORMAT[format_name]
        rows.append([format_name, *(_time_add_command(render_files(batch)) for batch in batches)])
    return format_table(("`casebook add`, s", *(f"{len(batch)} entries" for batch in batches)), rows)


def _time_add_command(files: FileContents) -> float:
    """Return the seconds that adding `files` takes. The knowledge base is new, so no vector is cached."""
    with TemporaryDirectory() as temp_directory:
        source_directory = Path(temp_directory) / "source"
        write_files(source_directory, files)
        return Installation(Path(temp_directory) / "data").run_command("add", source_directory).seconds
