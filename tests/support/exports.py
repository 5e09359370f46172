"""Helpers for the tests of tracker, chat and spreadsheet exports."""

import json
from functools import partial

from indexer.formats.exports import group_export_files, parse_exports
from indexer.models.source_events import SkippedItem
from kb.entries import Entry

REPOSITORY_URL = "https://git.example/tarnwick/tarnwick"


def parse_export_files(files, base_url=None):
    """Return the entries and the skipped items of `files`, which maps file names to text or JSON values."""
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in files.items()}
    events = []
    for file_names in group_export_files(texts).values():
        readers = {name: partial(texts.get, name) for name in file_names}
        events.extend(parse_exports(readers, base_url, "file:///{}".format))
    entries = [event for event in events if isinstance(event, Entry)]
    skipped = [event for event in events if isinstance(event, SkippedItem)]
    return entries, skipped


def build_github_issue(number, **fields):
    """Return issue `number` as `gh issue list --json` exports it, with `fields` overriding the defaults."""
    return {
        "number": number,
        "title": f"Failure {number}",
        "body": "It stops.",
        "url": f"{REPOSITORY_URL}/issues/{number}",
        "author": {"login": "reporter-a"},
    } | fields
