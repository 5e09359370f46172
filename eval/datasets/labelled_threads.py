"""Load threads with labelled resolutions, from a benchmark's label file and from this repository's."""

import gzip
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import click

from indexer.formats.github.issues import parse_github_issue
from indexer.formats.json_objects import JsonObject
from kb.entries import Entry
from kb.threads import learn_boilerplate

RESOLUTION_LABELS_PATH = Path(__file__).with_name("labels") / "resolutions.jsonl"


@dataclass(frozen=True, slots=True)
class LabelledThread:
    """A thread with its expected resolution status and the comments that give its fix or failed advice."""

    thread: Entry
    boilerplate: frozenset[str]
    status: str
    fix_comment_indexes: frozenset[int]
    failed_comment_indexes: frozenset[int]


@dataclass(frozen=True, slots=True)
class TrackerCorpus:
    """The unlabelled threads of one tracker, and the boilerplate lines learned from all its threads."""

    name: str
    unlabelled_threads: list[Entry]
    boilerplate: frozenset[str]


def load_resolution_benchmark(
    benchmark_directory: Path,
) -> tuple[dict[str, list[LabelledThread]], list[TrackerCorpus]]:
    """Return the labelled threads in `benchmark_directory` by split, and each tracker's unlabelled threads.

    The splits are "benchmark", "development" and "held-out". A split without threads is an empty list.
    """
    splits: defaultdict[str, list[LabelledThread]] = defaultdict(list)
    trackers = []
    try:
        labels_by_tracker = _load_labels(benchmark_directory)
        labelled_urls = {label["url"] for labels in labels_by_tracker.values() for label in labels}
        for tracker_name, labels in labels_by_tracker.items():
            threads = _load_threads(benchmark_directory / tracker_name / "issues.jsonl.gz")
            boilerplate = learn_boilerplate(threads.values())
            for label in labels:
                example = LabelledThread(
                    fix_comment_indexes=frozenset(label["resolution"]),
                    failed_comment_indexes=frozenset(label["failed"]),
                    thread=threads[label["url"]],
                    boilerplate=boilerplate,
                    status=label["status"],
                )
                splits[label["part"]].append(example)
            unlabelled_threads = [thread for url, thread in threads.items() if url not in labelled_urls]
            if unlabelled_threads:
                trackers.append(TrackerCorpus(tracker_name, unlabelled_threads, boilerplate))
    except (OSError, ValueError, KeyError) as error:
        raise click.ClickException(
            f"{benchmark_directory}: {error}. Give a folder with resolutions/labels.jsonl, and an "
            "issues.jsonl.gz beside it and in each tracker's folder."
        ) from error
    return splits, trackers


def _load_labels(benchmark_directory: Path) -> dict[str, list[JsonObject]]:
    """Return the labels of `benchmark_directory` and of this repository, by tracker directory name."""
    labels_by_tracker: defaultdict[str, list[JsonObject]] = defaultdict(list)
    benchmark_labels = _read_json_lines(benchmark_directory / "resolutions" / "labels.jsonl")
    labels_by_tracker["resolutions"] = [{**label, "part": "benchmark"} for label in benchmark_labels]
    for label in _read_json_lines(RESOLUTION_LABELS_PATH):
        labels_by_tracker[label["tracker"]].append(label)
    return labels_by_tracker


def _read_json_lines(path: Path) -> list[JsonObject]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _load_threads(path: Path) -> dict[str, Entry]:
    """Return the threads in the gzipped GitHub export at `path`, by URL."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return {
            issue["url"]: _assign_comment_urls(parse_github_issue(issue)) for issue in map(json.loads, lines)
        }


def _assign_comment_urls(thread: Entry) -> Entry:
    """Return `thread` with a unique URL for each comment.

    Exports often omit comment URLs, and scoring needs a citation to identify the quoted comment.
    """
    comments = tuple(
        replace(comment, url=f"{thread.url}#position-{index}")
        for index, comment in enumerate(thread.comments)
    )
    return replace(thread, comments=comments)
