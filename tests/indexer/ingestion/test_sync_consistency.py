"""Consistency of the stored entries after crashes, parser upgrades and per-entry failures."""

import json
import shutil
from random import Random

import pytest

from eval.datasets import synthetic_cases
from indexer.ingestion import sync
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.models.source_events import Checkpoint, EntryDeleted, ListingComplete, Source, SourceFile
from kb.entries import Entry
from tests.support.databases import query_case_revision

pytestmark = pytest.mark.slow


class SimulatedCrash(BaseException):
    pass


def build_thread(key, text="It broke.", url="https://git.example/o/r/issues/1", **fields):
    return Entry(key, "thread", "A report", url, text, **fields)


def run_interrupted_sync(knowledge_base, monkeypatch):
    """Run a sync that crashes after it stores the entries and before it stores the file fingerprints."""

    def raise_crash(*_):
        raise SimulatedCrash

    with monkeypatch.context() as patch, pytest.raises(SimulatedCrash):
        patch.setattr(knowledge_base.store.sources, "set_fingerprints", raise_crash)
        knowledge_base.sync_sources()


def test_additions_edits_and_deletions_reach_a_replica(knowledge_base, case_directory, open_replica):
    replica = open_replica()
    assert query_case_revision(replica, 1) == 1
    synthetic_cases.write_cases(case_directory, {1: 2, 3: 1})
    knowledge_base.sync_sources()
    assert [query_case_revision(replica, number) for number in (1, 2, 3)] == [2, None, 1]


@pytest.mark.parametrize("edited_revisions", [{1: 2, 2: 1}, {2: 1}], ids=["edit", "deletion"])
def test_change_reverted_after_a_crash_is_not_kept(
    knowledge_base, case_directory, monkeypatch, edited_revisions
):
    synthetic_cases.write_cases(case_directory, edited_revisions)
    run_interrupted_sync(knowledge_base, monkeypatch)
    synthetic_cases.write_cases(case_directory, {1: 1, 2: 1})
    knowledge_base.sync_sources()
    assert query_case_revision(knowledge_base, 1) == 1


def test_entry_reverts_to_its_original_file_when_the_overriding_file_is_deleted(knowledge_base, tmp_path):
    issue = {"number": 1, "title": "Report", "url": "https://git.example/o/r/issues/1", "comments": []}
    directory = tmp_path / "exports"
    directory.mkdir()
    (directory / "b.jsonl").write_text(json.dumps(issue | {"body": "old"}))
    knowledge_base.add_sources([Source("exports", str(directory))])
    (directory / "a.jsonl").write_text(json.dumps(issue | {"body": "new"}))
    knowledge_base.sync_sources()
    (directory / "a.jsonl").unlink()
    knowledge_base.sync_sources()
    stored_entries = knowledge_base.store.entries.find_by_url(issue["url"], UNRESTRICTED_SCOPE)
    assert [stored.entry.text for stored in stored_entries] == ["old"]


def test_edited_entry_is_returned_before_the_index_is_updated(knowledge_base, case_directory, monkeypatch):
    assert query_case_revision(knowledge_base, 1) == 1
    synthetic_cases.write_cases(case_directory, {1: 2, 2: 1})
    run_interrupted_sync(knowledge_base, monkeypatch)
    with knowledge_base.begin_write():
        assert (
            knowledge_base.get_snapshot().commit.sequence
            < knowledge_base.store.change_log.get_latest_sequence()
        )
        assert query_case_revision(knowledge_base, 1) == 2


def test_new_parser_version_reparses_every_entry_once(knowledge_base, case_directory, monkeypatch):
    knowledge_base.apply_events("cases", lambda _: iter([Checkpoint("page 9")]))
    monkeypatch.setattr(sync, "PARSER_VERSION", sync.PARSER_VERSION + 1)
    assert [knowledge_base.sync_sources()[0].changed for _ in range(2)] == [2, 0]
    assert knowledge_base.store.sources.get_source("cases").cursor is None


def test_failed_source_keeps_its_cursor_after_a_parser_version_change(
    knowledge_base, case_directory, monkeypatch
):
    knowledge_base.apply_events("cases", lambda _: iter([Checkpoint("signed in")]))
    monkeypatch.setattr(sync, "PARSER_VERSION", sync.PARSER_VERSION + 1)
    shutil.rmtree(case_directory)
    assert knowledge_base.sync_sources()[0].error
    assert knowledge_base.store.sources.get_source("cases").cursor == "signed in"


def test_nul_characters_and_very_long_keys_are_stored_and_found(knowledge_base, case_directory):
    long_name = " ".join(synthetic_cases.build_error_message(number) for number in range(200))
    url = f"https://git.example/{Random(0).randbytes(3000).hex()}"
    entries = [
        build_thread("a\0b", "nul \0 kept"),
        build_thread("ab"),
        build_thread(f"{long_name}1", url=url),
        build_thread(f"{long_name}2"),
    ]
    events = [SourceFile(long_name, "1"), *entries, Checkpoint("\0"), ListingComplete()]
    assert [knowledge_base.apply_events("cases", lambda _: iter(events)).added for _ in range(2)] == [4, 0]
    assert len(knowledge_base.store.entries.find_by_url(url, UNRESTRICTED_SCOPE)) == 1
    stored_entries = knowledge_base.store.entries.find_by_url(entries[0].url, UNRESTRICTED_SCOPE)
    assert stored_entries[0].entry.text == "nul \0 kept"
    assert knowledge_base.store.entries.find_by_id("a\0", UNRESTRICTED_SCOPE) is None


def test_keys_that_differ_only_in_a_credential_are_distinct_entries(knowledge_base, case_directory):
    keys = [f"https://shop:EXAMPLEpass602{number}@db.example/shop" for number in (1, 2)]
    assert knowledge_base.apply_events("cases", lambda _: map(build_thread, keys)).added == 2
    assert "EXAMPLEpass" not in str(knowledge_base.store.entries.get_page(UNRESTRICTED_SCOPE, 0, 9))
    assert knowledge_base.apply_events("cases", lambda _: iter([EntryDeleted(keys[0])])).removed == 1

    def delete_stored_keys(sync_state):
        return (EntryDeleted(key) for key in sync_state.entry_keys if "shop" in key)

    assert knowledge_base.apply_events("cases", delete_stored_keys).removed == 1


def test_entry_that_fails_preparation_is_reported_and_others_are_stored(
    knowledge_base, case_directory, monkeypatch
):
    prepare_entry = sync.prepare_entry

    def prepare_or_fail(entry, *arguments):
        if entry.key == "1.md":
            raise IndexError("simulated parser bug")
        return prepare_entry(entry, *arguments)

    synthetic_cases.write_cases(case_directory, {1: 2, 2: 2})
    with monkeypatch.context() as patch:
        patch.setattr(sync, "prepare_entry", prepare_or_fail)
        (report,) = knowledge_base.sync_sources()
    assert [skipped.location for skipped in report.skipped] == ["1.md"]
    assert [query_case_revision(knowledge_base, number) for number in (1, 2)] == [1, 2]
    knowledge_base.sync_sources()
    assert query_case_revision(knowledge_base, 1) == 2


def test_issue_template_is_learned_across_checkpoints(knowledge_base, case_directory, monkeypatch):
    def generate_events(_):
        for number in range(6):
            yield build_thread(
                str(number),
                f"**Describe the bug**\n{synthetic_cases.build_error_message(number)}",
                author=f"reporter-{number}",
            )
            yield Checkpoint(str(number))

    boilerplate_by_key = {}
    prepare_entry = sync.prepare_entry

    def record_boilerplate(entry, *arguments):
        boilerplate_by_key[entry.key] = arguments[-1]
        return prepare_entry(entry, *arguments)

    monkeypatch.setattr(sync, "prepare_entry", record_boilerplate)
    report = knowledge_base.apply_events("cases", generate_events)
    assert (report.added, report.changed) == (6, 0)
    assert set(boilerplate_by_key.values()) == {frozenset({"**describe the bug**"})}


def test_file_without_entries_is_not_added_as_a_source(knowledge_base, run_cli, tmp_path):
    empty_file = tmp_path / "empty.md"
    empty_file.touch()
    assert run_cli("add", empty_file).exit_code == 1
    valid_file = tmp_path / "valid.md"
    valid_file.write_text(synthetic_cases.render_case(1, 1))
    assert run_cli("add", empty_file, valid_file).exit_code == 0
    assert [record.source.name for record in knowledge_base.store.sources.list_sources()] == ["valid.md"]
