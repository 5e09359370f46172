"""Source specifiers, and the sources that read files: directories, archives and git repositories."""

import gzip
import io
import json
import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from indexer.models.source_events import ListingComplete, SkippedItem, Source, SourceFile, SyncState
from indexer.sources import archive, locate_source, read_source
from indexer.sources.git import build_blob_url
from kb.entries import Entry
from kb.errors import CasebookError

INPUT_DIRECTORY = Path(__file__).parents[2] / "inputs"
MARKDOWN_PAGE = "# Paper jams\n\nOpen the rear door and pull the sheet out.\n"
RST_PAGE = "Paper jams\n==========\n\nOpen the rear door and pull the sheet out.\n"
EMPTY_SYNC_STATE = SyncState()
DOCUMENTS = [
    row
    for row in map(json.loads, (INPUT_DIRECTORY / "sources.jsonl").read_text("utf-8").splitlines())
    if row["ask"] and row["file"].endswith((".md", ".rst"))
]


@pytest.fixture
def read_events(tmp_path):
    """A function that returns all events of the source that `specifier` names."""

    def read_source_events(specifier, sync_state=EMPTY_SYNC_STATE, base_url=None):
        source = Source(*locate_source(str(specifier)), base_url)
        return list(read_source(source, sync_state, tmp_path / "workspace"))

    return read_source_events


@pytest.fixture
def write_files(tmp_path):
    """A function that writes `files` (name to content) into one directory, and returns that directory."""

    def write_to_directory(files):
        for name, content in files.items():
            path = tmp_path / "docs" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "docs"

    return write_to_directory


def filter_by_type(event_type, events):
    return [event for event in events if isinstance(event, event_type)]


def list_file_names(events):
    return sorted(entry.key.partition("#")[0] for entry in filter_by_type(Entry, events))


def build_sync_state(events):
    return SyncState({file.name: file.fingerprint for file in filter_by_type(SourceFile, events)})


def write_tar(path, files):
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text)
            tar.addfile(info, io.BytesIO(text.encode()))
    return path


def commit_files(repository):
    """Commit every file in the directory `repository`, and return its file URL."""
    identity = [
        "-c",
        "user.name=maintainer-a",
        "-c",
        "user.email=a@git.example",
        "-c",
        "commit.gpgsign=false",
    ]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Write"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True)
    return repository.as_uri()


@pytest.mark.parametrize("row", DOCUMENTS, ids=lambda row: row["about"])
def test_irregular_document_yields_the_expected_title_symptom_and_step(read_events, row):
    [entry] = filter_by_type(Entry, read_events(INPUT_DIRECTORY / "sources" / row["file"]))
    assert row["title_contains"] in entry.title
    assert row["ask"] in entry.problems[0].symptoms
    assert any(row["step_contains"] in step.text for step in entry.problems[0].resolution.steps)


@pytest.mark.parametrize(
    ("specifier", "name", "location"),
    [
        ("builtin:neuron", "neuron", "builtin:neuron"),
        ("github:o/r", "o/r", "github:o/r"),
        ("github:git.example/o/r", "o/r", "github:git.example/o/r"),
        ("jira:https://jira.example/", "jira.example", "jira:https://jira.example"),
        ("https://git.example/o/manual.git", "manual", "https://git.example/o/manual.git"),
        ("git@git.example:o/manual.git", "manual", "git@git.example:o/manual.git"),
    ],
)
def test_specifier_resolves_to_a_name_and_a_location(specifier, name, location):
    assert locate_source(specifier) == (name, location)


@pytest.mark.parametrize(
    "specifier",
    ["", "no/such/directory", "builtin:other", "github:o", "jira:site", "ftp://git.example/r", "ext::x"],
)
def test_invalid_specifier_is_rejected(specifier):
    with pytest.raises(CasebookError):
        locate_source(specifier)


@pytest.mark.parametrize(
    "specifier", ["https://s3cret@git.example/o/r", "jira:https://me:s3cret@jira.example"]
)
def test_url_with_a_credential_is_rejected_without_echoing_it(specifier):
    with pytest.raises(CasebookError, match="credential helper") as error:
        locate_source(specifier)
    assert "s3cret" not in str(error.value)


def test_all_starter_cases_load(read_events):
    events = read_events("builtin:neuron")
    assert {entry.kind for entry in filter_by_type(Entry, events)} == {"case"}
    assert not filter_by_type(SkippedItem, events)


def test_only_a_changed_file_is_parsed_again(read_events, write_files):
    sync_state = build_sync_state(read_events(write_files({"a.md": MARKDOWN_PAGE, "b.md": MARKDOWN_PAGE})))
    events = read_events(write_files({"b.md": MARKDOWN_PAGE + "Then close it."}), sync_state)
    assert list_file_names(events) == ["b.md"]
    assert events[-1] == ListingComplete()


def test_page_is_parsed_again_when_its_base_url_or_included_file_changes(read_events, write_files):
    directory = write_files({"a.rst": RST_PAGE + "\n.. include:: note.inc\n", "note.inc": "Mind the fuser."})
    sync_state = build_sync_state(read_events(directory))
    assert list_file_names(read_events(directory, sync_state, "https://docs.example")) == ["a.rst"]
    [entry] = filter_by_type(Entry, read_events(write_files({"note.inc": "Mind the roller."}), sync_state))
    assert "Mind the roller." in entry.text


def test_includes_cannot_read_outside_the_source(read_events, write_files, tmp_path):
    outside_path = tmp_path / "outside.txt"
    outside_path.write_text("private words")
    directives = [f"include:: {outside_path}", "include:: ../outside.txt", "literalinclude:: link.txt"]
    directives += [f"raw:: html\n   :file: {outside_path}", f"csv-table::\n   :file: {outside_path}"]
    directory = write_files({"a.rst": RST_PAGE + "".join(f"\n.. {directive}\n" for directive in directives)})
    (directory / "link.txt").symlink_to(outside_path)
    [entry] = filter_by_type(Entry, read_events(directory))
    assert "private" not in entry.text


def test_missing_directory_is_an_error(tmp_path):
    with pytest.raises(CasebookError, match="gone"):
        list(read_source(Source("gone", str(tmp_path / "gone")), SyncState(), tmp_path))


def test_unreadable_subdirectory_leaves_the_listing_incomplete(read_events, write_files, monkeypatch):
    directory = write_files({"a.md": MARKDOWN_PAGE, "locked/b.md": MARKDOWN_PAGE})
    scandir = os.scandir

    # chmod would have no effect, because containers run the tests as root.
    def scan_or_deny(path):
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scan_or_deny)
    events = read_events(directory)
    assert list_file_names(events) == ["a.md"]
    assert [skipped.location for skipped in filter_by_type(SkippedItem, events)] == ["locked"]
    assert ListingComplete() not in events


def test_invalid_files_are_reported_individually_and_unsupported_files_together(read_events, write_files):
    image_files = {f"{number}.png": b"\x89PNG" for number in range(9)}
    invalid_files = {
        "empty.md": "",
        "cut.md.gz": gzip.compress(MARKDOWN_PAGE.encode())[:20],
        "x.pdf": "no",
        "y.ipynb": "{",
    }
    events = read_events(
        write_files({"a.md.gz": gzip.compress(MARKDOWN_PAGE.encode()), **invalid_files, **image_files})
    )
    assert list_file_names(events) == ["a.md.gz"]
    assert {skipped.location: skipped.is_error for skipped in filter_by_type(SkippedItem, events)} == {
        "0.png, 1.png, 2.png and 6 more": False,
        "empty.md": False,
        "cut.md.gz": True,
        "x.pdf": True,
        "y.ipynb:1": True,
    }


def test_gzip_file_that_expands_past_the_size_limit_is_skipped(read_events, write_files):
    [skipped] = filter_by_type(
        SkippedItem, read_events(write_files({"a.md.gz": gzip.compress(b"a" * 6_000_000)}))
    )
    assert "limit of 5 MB" in skipped.reason


def test_ignored_and_hidden_files_are_omitted(read_events, write_files):
    names = ["a.md", "build/b.md", ".cache/c.md", "sub/d.draft.md", "sub/kept.draft.md", "sub/e.md"]
    ignore_files = {".gitignore": "build/\n*.draft.md\n!\n", "sub/.gitignore": "!kept.draft.md\n/e.md\n"}
    assert list_file_names(read_events(write_files(dict.fromkeys(names, MARKDOWN_PAGE) | ignore_files))) == [
        "a.md",
        "sub/kept.draft.md",
    ]


def test_parent_gitignore_applies_to_files_but_not_to_the_source_directory(read_events, write_files):
    directory = write_files(
        {".git/HEAD": "", ".gitignore": "_build\n", "m/a.md": MARKDOWN_PAGE, "m/_build/b.md": MARKDOWN_PAGE}
    )
    assert list_file_names(read_events(directory / "m")) == ["a.md"]
    assert list_file_names(read_events(directory / "m" / "_build")) == ["b.md"]


def test_symlinks_and_named_pipes_are_not_opened(read_events, write_files, tmp_path):
    directory = write_files({"a.md": MARKDOWN_PAGE})
    (tmp_path / "outside.md").write_text(MARKDOWN_PAGE)
    (directory / "link.md").symlink_to(tmp_path / "outside.md")
    (directory / "loop").symlink_to(directory)
    os.mkfifo(directory / "pipe.md")
    events = read_events(directory)
    assert list_file_names(events) == ["a.md"]
    assert [skipped.location for skipped in filter_by_type(SkippedItem, events)] == [
        "link.md",
        "loop",
        "pipe.md",
    ]


@pytest.mark.parametrize(
    ("files", "base_url", "url"),
    [
        (
            {"g/a b.rst": RST_PAGE},
            "https://docs.example/en",
            "https://docs.example/en/g/a%20b.html#paper-jams",
        ),
        ({"a.md": MARKDOWN_PAGE}, "https://docs.example/", "https://docs.example/a.md#paper-jams"),
        (
            {"docs/conf.py": "", "docs/a.md": MARKDOWN_PAGE},
            "https://d.example",
            "https://d.example/a.html#paper-jams",
        ),
        (
            {"mkdocs.yml": "", "docs/a.md": MARKDOWN_PAGE},
            "https://d.example",
            "https://d.example/a/#paper-jams",
        ),
        (
            {"a.rst": RST_PAGE},
            "https://g.example/o/r/blob/v1",
            "https://g.example/o/r/blob/v1/a.rst#paper-jams",
        ),
    ],
)
def test_citations_point_to_the_published_page(read_events, write_files, files, base_url, url):
    assert [
        entry.url for entry in filter_by_type(Entry, read_events(write_files(files), base_url=base_url))
    ] == [url]


def test_top_level_directory_of_an_archive_is_not_in_the_url(read_events, tmp_path):
    archive_path = write_tar(tmp_path / "docs.tar.gz", {"manual-1.2/a.rst": RST_PAGE})
    [entry] = filter_by_type(Entry, read_events(archive_path, base_url="https://docs.example"))
    assert entry.url == "https://docs.example/a.html#paper-jams"
    assert not list((tmp_path / "workspace").iterdir())


def test_archive_extracts_nothing_outside_its_directory(read_events, tmp_path):
    with zipfile.ZipFile(tmp_path / "docs.zip", "w") as archive_path:
        for name in ("a.md", "../../out.md", str(tmp_path / "out.md"), "..\\..\\out.md"):
            archive_path.writestr(name, MARKDOWN_PAGE)
    events = read_events(tmp_path / "docs.zip")
    assert list_file_names(events) == ["a.md"]
    assert len(filter_by_type(SkippedItem, events)) == 3
    assert not (tmp_path / "out.md").exists()


@pytest.mark.parametrize(("limit", "value"), [("MAX_EXPANDED_BYTES", 100), ("MAX_FILES", 1)])
def test_archive_over_a_limit_is_rejected(read_events, tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(archive, limit, value)
    with pytest.raises(CasebookError, match="holds more than"):
        read_events(write_tar(tmp_path / "docs.tar", {"a.md": MARKDOWN_PAGE, "b.md": MARKDOWN_PAGE}))


@pytest.mark.parametrize("length", [1024, 1100, 1550])
def test_truncated_archive_is_an_error(read_events, tmp_path, length):
    archive_path = write_tar(tmp_path / "docs.tar", {"a.md": MARKDOWN_PAGE, "b.md": MARKDOWN_PAGE})
    archive_path.write_bytes(archive_path.read_bytes()[:length])
    with pytest.raises(CasebookError, match="cannot be unpacked"):
        read_events(archive_path)


def test_git_source_reads_new_commits(read_events, write_files):
    url = commit_files(write_files({"a.md": MARKDOWN_PAGE, ".gitattributes": "*.md export-ignore\n"}))
    first_events = read_events(url)
    assert list_file_names(first_events) == ["a.md"]
    commit_files(write_files({"b.md": MARKDOWN_PAGE}))
    assert list_file_names(read_events(url, build_sync_state(first_events))) == ["b.md"]


def test_repository_that_cannot_be_fetched_is_an_error(read_events, tmp_path):
    with pytest.raises(CasebookError, match="git failed"):
        read_events((tmp_path / "missing.git").as_uri())


def test_blob_url_is_derived_from_the_remote_url():
    assert build_blob_url("git@git.example:o/r.git") == "https://git.example/o/r/blob/HEAD"
    assert build_blob_url("https://gitlab.example/g/s/r") == "https://gitlab.example/g/s/r/-/blob/HEAD"
