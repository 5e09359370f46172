"""Benchmark input: the exported issues of real trackers, and synthetic issues generated from them."""

import gzip
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from eval.scoring.queries import read_queries

EXPORT_FILE_NAME = "issues.jsonl.gz"
MAX_ISSUES_PER_FILE = 10_000
# Limits on the size of a synthetic issue.
MAX_BODY_LINES = 3
MAX_LINE_CHARS = 100
MAX_COMMENT_WORDS = 25

Issue = dict[str, Any]


def read_issues(tracker_directory: Path) -> Iterator[Issue]:
    """Yield the issues of the export in `tracker_directory`."""
    with gzip.open(tracker_directory / EXPORT_FILE_NAME) as export_file:
        yield from map(json.loads, export_file)


def read_query_texts(tracker_directory: Path) -> list[str]:
    """Return the text of each labelled query in `tracker_directory`."""
    return [query.text for query in read_queries(tracker_directory / "queries.jsonl")]


def write_export(path: Path, records: Sequence[dict[str, Any]]) -> None:
    """Write `records` to `path` as JSON Lines, compressed if `path` ends in ".gz"."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = "".join(f"{json.dumps(record)}\n" for record in records).encode()
    path.write_bytes(gzip.compress(content, compresslevel=1) if path.suffix == ".gz" else content)


def write_synthetic_issues(
    output_directory: Path, tracker_directories: Sequence[Path], issue_count: int
) -> None:
    """Write `issue_count` issues, generated from those in `tracker_directories`, to `output_directory`.

    The sequence is deterministic, so a smaller `issue_count` produces a prefix of a larger one.
    """
    issues = islice(generate_synthetic_issues(tracker_directories), issue_count)
    for offset in range(0, issue_count, MAX_ISSUES_PER_FILE):
        write_export(output_directory / f"{offset:07}.jsonl", list(islice(issues, MAX_ISSUES_PER_FILE)))


def generate_synthetic_issues(tracker_directories: Sequence[Path]) -> Iterator[Issue]:
    """Yield short issues without end, each combined from two random issues in `tracker_directories`.

    An issue has half of each title, a few lines of the first issue's body, and an excerpt of the second
    issue's comments. Titles are unique, so no two issues can share a cached vector.
    """
    real_issues = [issue for directory in tracker_directories for issue in read_issues(directory)]
    random = Random(0)
    titles: set[str] = set()
    while True:
        first_issue, second_issue = random.sample(real_issues, 2)
        title = _combine_titles(first_issue["title"], second_issue["title"])
        if title in titles:
            continue
        titles.add(title)
        number = len(titles)
        url = f"https://github.com/example/spliced/issues/{number}"

        comment_words = " ".join(comment["body"] for comment in second_issue["comments"]).split()
        comment_body = " ".join(_sample_slice(random, comment_words, MAX_COMMENT_WORDS))
        comments = [{"author": second_issue["author"], "body": comment_body, "url": f"{url}#reply"}]
        body_lines = [line[:MAX_LINE_CHARS] for line in first_issue["body"].splitlines() if line.strip("`~ ")]
        body = "\n".join(("````", *_sample_slice(random, body_lines, MAX_BODY_LINES), "````"))
        yield first_issue | {"number": number, "url": url, "title": title, "body": body, "comments": comments}


def _combine_titles(first_title: str, second_title: str) -> str:
    """Return the first half of `first_title` followed by the second half of `second_title`."""
    first_words = first_title.split()
    second_words = second_title.split()
    return " ".join(first_words[: (len(first_words) + 1) // 2] + second_words[len(second_words) // 2 :])


def _sample_slice(random: Random, items: list[str], length: int) -> list[str]:
    """Return up to `length` consecutive `items`, from a random offset."""
    start = random.randrange(max(len(items) - length, 0) + 1)
    return items[start : start + length]
