"""Rebuilding of corrupt indexes, and removal of unused ones."""

import os
import weakref
from contextlib import closing

import pytest

from eval.datasets import synthetic_cases
from indexer.knowledge_base import KnowledgeBase
from indexer.models.scope import UNRESTRICTED_SCOPE
from indexer.search import manager
from kb.errors import UnavailableError
from tests.support.databases import query_case_revision, sqlite_only

pytestmark = pytest.mark.slow


def corrupt_file(path):
    """Invert the first four bytes of the file at `path`."""
    with path.open("r+b") as file:
        first_bytes = file.read(4)
        file.seek(0)
        file.write(bytes(byte ^ 0xFF for byte in first_bytes))


@sqlite_only
def test_corruption_of_any_index_file_triggers_a_rebuild(knowledge_base, case_directory, data_directory):
    for suffix in ("idx", "term", "store", "fast", "fieldnorm", "npz", "meta.json"):
        commit_id = knowledge_base.get_snapshot().commit_id
        for path in list((data_directory / "index").rglob(f"*{suffix}")):
            corrupt_file(path)
        with closing(KnowledgeBase(data_directory)) as reader:
            assert query_case_revision(reader, 1) == 1
            assert reader.get_snapshot().commit_id != commit_id, suffix
        knowledge_base.indexes.discard_files()


@sqlite_only
@pytest.mark.parametrize(
    "corrupt_index_file", [corrupt_file, lambda path: os.truncate(path, 0)], ids=["corrupted", "truncated"]
)
def test_server_rebuilds_before_reading_a_corrupt_file(
    knowledge_base, case_directory, data_directory, monkeypatch, corrupt_index_file
):
    monkeypatch.setattr(manager, "REBUILD_TIMEOUT_SECONDS", 60)
    commit_id = knowledge_base.get_snapshot().commit_id
    knowledge_base.indexes.start_refresher()
    corrupt_index_file(next((data_directory / "index").rglob("*.term")))
    assert knowledge_base.get_snapshot().commit_id != commit_id
    assert query_case_revision(knowledge_base, 1) == 1


@sqlite_only
def test_replaced_snapshot_is_freed_immediately(knowledge_base, case_directory):
    snapshot_reference = weakref.ref(knowledge_base.get_snapshot().restrict_to(UNRESTRICTED_SCOPE).snapshot)
    synthetic_cases.write_cases(case_directory, {1: 2})
    knowledge_base.sync_sources()
    knowledge_base.get_snapshot()
    assert snapshot_reference() is None


@sqlite_only
def test_index_that_cannot_be_opened_after_a_rebuild_is_an_error(knowledge_base, case_directory, monkeypatch):
    monkeypatch.setattr(manager, "open_last_commit", lambda *_: None)
    with pytest.raises(UnavailableError, match="even when rebuilt"):
        knowledge_base.get_snapshot()


@sqlite_only
def test_index_of_another_version_is_kept_until_it_is_idle(
    knowledge_base, case_directory, data_directory, monkeypatch
):
    (old_directory,) = (data_directory / "index").iterdir()
    monkeypatch.setattr(manager, "INDEX_VERSION", manager.INDEX_VERSION + 1)
    knowledge_base.sync_sources()
    assert old_directory.exists()
    os.utime(old_directory, (0, 0))
    knowledge_base.sync_sources()
    assert not old_directory.exists()
