"""Parsing of Slack workspace exports."""

from indexer.models.source_events import SkippedItem
from tests.support.exports import parse_export_files


def build_message(sequence_number, text, user="U1", **fields):
    return {
        "type": "message",
        "ts": f"174099{sequence_number:04}.000100",
        "user": user,
        "text": text,
    } | fields


THREAD_FIELDS = {"thread_ts": "1740990001.000100"}
WORKSPACE_FILES = {
    "x/channels.json": [{"id": "C1", "name": "help"}],
    "x/users.json": [
        {"id": "U1", "name": "reporter-a"},
        {"id": "U2", "profile": {"display_name": "maintainer-a"}},
    ],
    "x/help/2025-03-03.json": [
        build_message(1, "Spool is locked", **THREAD_FIELDS),
        build_message(2, "Lunch?"),
    ],
    "x/help/2025-03-04.json": [
        build_message(3, "<@U1> unlock it", "U2", **THREAD_FIELDS),
        build_message(4, "Worked", **THREAD_FIELDS),
    ],
    "x/groups.json": [{"id": "G1", "name": "staff"}],
    "x/staff/2025-03-03.json": [
        build_message(1, "Secret", **THREAD_FIELDS),
        build_message(3, "Secret", **THREAD_FIELDS),
    ],
    "x/D1/2025-03-03.json": [
        build_message(1, "Secret", **THREAD_FIELDS),
        build_message(3, "Secret", **THREAD_FIELDS),
    ],
}


def test_only_threads_of_public_channels_are_parsed():
    (entry,), skipped = parse_export_files(WORKSPACE_FILES, "https://team.example")
    assert (entry.title, entry.url) == (
        "Spool is locked",
        "https://team.example/archives/C1/p1740990001000100",
    )
    assert [(comment.author, comment.role, comment.text) for comment in entry.comments] == [
        ("maintainer-a", "user", "@reporter-a unlock it"),
        ("reporter-a", "reporter", "Worked"),
    ]
    assert "staff" not in repr(skipped)


def test_empty_daily_file_is_reported_as_an_error():
    _, skipped = parse_export_files(WORKSPACE_FILES | {"x/help/2025-03-04.json": ""})
    assert SkippedItem("x/help/2025-03-04.json", "the file is empty", is_error=True) in skipped


def test_channel_is_skipped_without_channels_json():
    entries, skipped = parse_export_files(
        {name: rows for name, rows in WORKSPACE_FILES.items() if "staff" in name}
    )
    assert (entries, "channels.json" in skipped[0].reason) == ([], True)
