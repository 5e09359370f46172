"""Incremental sync of a source, checked through the sync report and the answers."""

import gzip
import json
import shutil
from contextlib import closing

import pytest

from indexer.encoders.static import StaticEncoder
from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.models.source_events import Checkpoint, EntryDeleted, Source
from kb.entries import Entry
from kb.errors import CasebookError
from kb.paste import parse_paste
from service.answering.pipeline import AnswerPipeline
from tests.support.databases import sqlite_only

pytestmark = [pytest.mark.slow, sqlite_only]

SPOOL_ERROR = "SpoolError: lock is held by a process that no longer exists"
TRAY_ERROR = "TrayMapError: paper tray alias resolves to two feeders"


def render_case(title, symptom, fix="Restart it."):
    return f"# {title}\n\n## Symptom\n\n```\n{symptom}\n```\n\n## Fix\n\n{fix}\n"


def render_issue(number, body):
    url = f"https://git.example/o/r/issues/{number}"
    return json.dumps(
        {"number": number, "title": f"Report {number}", "body": body, "url": url, "comments": []}
    )


def query_titles(knowledge_base, text):
    return [match.title for match in AnswerPipeline(knowledge_base).answer_query(parse_paste(text)).matches]


@pytest.fixture
def case_directory(tmp_path, knowledge_base):
    directory = tmp_path / "cases"
    directory.mkdir()
    (directory / "spool.md").write_text(render_case("Stale lock", SPOOL_ERROR))
    (directory / "tray.md").write_text(render_case("Shared alias", TRAY_ERROR))
    knowledge_base.add_sources([Source("cases", str(directory))])
    return directory


@pytest.fixture
def embedded_texts(monkeypatch):
    """The texts that the real encoder receives after this fixture is set up."""
    texts = []
    encode = StaticEncoder.encode

    def record_and_encode(encoder, batch, *arguments):
        texts.extend(batch)
        return encode(encoder, batch, *arguments)

    monkeypatch.setattr(StaticEncoder, "encode", record_and_encode)
    return texts


def test_sync_reports_added_changed_and_removed_counts(knowledge_base, case_directory):
    (case_directory / "spool.md").write_text(render_case("Stale lock", SPOOL_ERROR, "Unlock it."))
    (case_directory / "tray.md").unlink()
    (case_directory / "ink.md").write_text(render_case("No ink", "InkError: cartridge is dry"))
    (report,) = knowledge_base.sync_sources()
    assert (report.added, report.changed, report.removed, report.unchanged) == (1, 1, 1, 0)


def test_deleted_entry_is_no_longer_matched(knowledge_base, case_directory):
    assert query_titles(knowledge_base, TRAY_ERROR)[0] == "Shared alias"
    (case_directory / "tray.md").unlink()
    knowledge_base.sync_sources()
    assert query_titles(knowledge_base, TRAY_ERROR) == ["Stale lock"]


def test_entry_id_is_unchanged_by_an_edit(knowledge_base, case_directory):
    before = AnswerPipeline(knowledge_base).answer_query(parse_paste(SPOOL_ERROR)).matches[0]
    (case_directory / "spool.md").write_text(render_case("Stale lock", SPOOL_ERROR, "Unlock it."))
    knowledge_base.sync_sources()
    after = AnswerPipeline(knowledge_base).answer_query(parse_paste(SPOOL_ERROR)).matches[0]
    assert (after.id, after.resolution.steps[0].text) == (before.id, "Unlock it.")


def test_only_changed_text_is_embedded_again(knowledge_base, case_directory, embedded_texts):
    knowledge_base.sync_sources()
    (case_directory / "tray.md").rename(case_directory / "renamed.md")
    knowledge_base.sync_sources()
    assert embedded_texts == []
    (case_directory / "spool.md").write_text(render_case("Stale lock", SPOOL_ERROR, "Unlock it."))
    knowledge_base.sync_sources()
    assert len(embedded_texts) == 1
    assert "Unlock it." in embedded_texts[0]


def test_file_that_becomes_invalid_is_reported_and_its_entry_is_kept(knowledge_base, case_directory):
    (case_directory / "tray.md").write_text(
        "---\nstatus: solved\n---\n" + render_case("Shared alias", TRAY_ERROR)
    )
    for _ in range(2):
        (report,) = knowledge_base.sync_sources()
        assert "solved" in report.skipped[0].reason
    assert query_titles(knowledge_base, TRAY_ERROR)[0] == "Shared alias"
    assert "tray.md" in knowledge_base.store.sources.summarize_sources(UNRESTRICTED_SCOPE)[0].errors[0]


def test_missing_directory_deletes_nothing(knowledge_base, case_directory):
    shutil.rmtree(case_directory)
    (report,) = knowledge_base.sync_sources()
    assert report.error
    assert query_titles(knowledge_base, TRAY_ERROR)[0] == "Shared alias"


def test_one_changed_row_of_a_gzipped_export_changes_one_entry(knowledge_base, tmp_path):
    export = tmp_path / "issues.jsonl.gz"
    export.write_bytes(gzip.compress(f"{render_issue(1, SPOOL_ERROR)}\n{render_issue(2, 'Slow')}\n".encode()))
    knowledge_base.add_sources([Source("issues", str(export))])
    export.write_bytes(
        gzip.compress(f"{render_issue(1, SPOOL_ERROR)}\n{render_issue(2, TRAY_ERROR)}\n".encode())
    )
    (report,) = knowledge_base.sync_sources()
    assert (report.changed, report.unchanged) == (1, 1)


def test_issue_in_two_files_is_kept_when_one_file_is_deleted(knowledge_base, tmp_path):
    directory = tmp_path / "exports"
    directory.mkdir()
    for name in ("a.jsonl", "b.jsonl"):
        (directory / name).write_text(render_issue(1, SPOOL_ERROR))
    (report,) = knowledge_base.add_sources([Source("exports", str(directory))])
    assert (report.added, len(report.skipped)) == (1, 1)
    (directory / "a.jsonl").unlink()
    knowledge_base.sync_sources()
    assert query_titles(knowledge_base, SPOOL_ERROR) == ["Report 1"]


def test_failed_source_keeps_its_earlier_events_and_its_cursor(knowledge_base, case_directory):
    def generate_events(sync_state):
        yield Entry(
            "new", "thread", "Dry ink", "https://git.example/o/r/issues/9", "InkError: cartridge is dry"
        )
        yield Checkpoint("page 2")
        yield EntryDeleted("tray.md")
        raise CasebookError("the tracker is unreachable")

    report = knowledge_base.apply_events("cases", generate_events)
    assert report.error == "the tracker is unreachable"
    assert knowledge_base.store.sources.get_source("cases").cursor == "page 2"
    assert query_titles(knowledge_base, "InkError: cartridge is dry") == ["Dry ink", "Stale lock"]


def test_credentials_are_not_written_to_the_data_directory(knowledge_base, data_directory, tmp_path):
    export = tmp_path / "issues.jsonl"
    export.write_text(
        render_issue(1, "DbError: cannot reach postgres://shop:EXAMPLEpass6027@db.example/shop")
    )
    knowledge_base.add_sources([Source("issues", str(export))])
    stored = b"".join(path.read_bytes() for path in data_directory.rglob("*") if path.is_file())
    assert b"db.example" in stored
    assert b"EXAMPLEpass6027" not in stored


def test_reader_sees_the_changes_of_another_writer(knowledge_base, case_directory, data_directory):
    assert "Dry ink" not in query_titles(knowledge_base, "InkError: cartridge is dry")
    (case_directory / "ink.md").write_text(render_case("Dry ink", "InkError: cartridge is dry"))
    with closing(KnowledgeBase(data_directory)) as writer:
        writer.sync_sources()
    assert query_titles(knowledge_base, "InkError: cartridge is dry")[0] == "Dry ink"


def test_query_does_not_wait_for_the_write_lock(knowledge_base, case_directory, data_directory):
    with knowledge_base.begin_write(), closing(KnowledgeBase(data_directory)) as reader:
        knowledge_base.store.sources.delete_source(knowledge_base.store.sources.get_source("cases").id)
        assert query_titles(reader, SPOOL_ERROR) == []


def test_missing_indexes_are_rebuilt_without_embedding(
    knowledge_base, case_directory, data_directory, embedded_texts
):
    shutil.rmtree(data_directory / "index")
    with closing(KnowledgeBase(data_directory)) as reader:
        assert len(reader.get_snapshot().commit.vectors.revision_ids) > 0
        assert embedded_texts == []
        assert query_titles(reader, TRAY_ERROR)[0] == "Shared alias"


def test_incremental_document_frequencies_equal_those_of_a_rebuilt_index(
    knowledge_base, case_directory, data_directory
):
    (case_directory / "tray.md").write_text(render_case("Dry ink", "InkError: cartridge is dry"))
    knowledge_base.sync_sources()
    edited = knowledge_base.get_snapshot().commit.frequencies
    shutil.rmtree(data_directory / "index")
    with closing(KnowledgeBase(data_directory)) as reader:
        fresh = reader.get_snapshot().commit.frequencies
    assert (edited.terms.tolist(), edited.counts.tolist()) == (fresh.terms.tolist(), fresh.counts.tolist())
