"""Recovery from a full disk, killed processes and interrupted index commits."""

import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from eval.datasets import synthetic_cases
from kb.errors import UnavailableError
from tests.support.databases import query_case_revision, sqlite_only

pytestmark = [pytest.mark.slow, sqlite_only]

REPOSITORY_ROOT = Path(__file__).parents[3]


@contextmanager
def limit_file_size(max_bytes):
    """Simulate a full disk by failing every write past `max_bytes` in a file."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))


def test_full_disk_fails_a_sync_and_the_next_sync_completes(knowledge_base, case_directory):
    synthetic_cases.write_cases(case_directory, {1: 2, 2: 1, 3: 1})
    assert query_case_revision(knowledge_base, 1) == 1
    with limit_file_size(1000), pytest.raises(UnavailableError, match="disk is full"):
        knowledge_base.sync_sources()
    assert query_case_revision(knowledge_base, 1) == 1
    knowledge_base.sync_sources()
    assert [query_case_revision(knowledge_base, number) for number in (1, 2, 3)] == [2, 1, 1]


def test_new_process_answers_when_the_disk_is_full(knowledge_base, case_directory, run_cli):
    knowledge_base.close()
    with limit_file_size(1000):
        result = run_cli("ask", synthetic_cases.build_error_message(1))
    assert (result.exit_code, synthetic_cases.find_quoted_case(result.output)) == (0, (1, 1))


def test_failed_index_write_keeps_the_previous_index_in_use(knowledge_base, case_directory):
    assert query_case_revision(knowledge_base, 1) == 1
    knowledge_base.store.change_log.set_properties(note="a change")
    with limit_file_size(300):
        with pytest.raises(UnavailableError, match="disk is full"):
            knowledge_base.indexes.replay_changes()
        revision = query_case_revision(knowledge_base, 1)
    assert revision == 1
    assert (
        knowledge_base.get_snapshot().commit.sequence == knowledge_base.store.change_log.get_latest_sequence()
    )


def test_random_kills_lose_no_data(database_url):
    command = [sys.executable, "-m", "eval.benchmarks.crash_test", "--kills", "3"]
    result = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True, timeout=600)
    assert (result.returncode, result.stdout[:7]) == (0, "3 kills"), result.stdout + result.stderr


def test_files_of_an_interrupted_commit_do_not_block_the_next_commit(
    knowledge_base, case_directory, data_directory
):
    for segment in (data_directory / "index").glob("*/terms/*.idx"):
        for opstamp in range(100):
            segment.with_suffix(f".{opstamp}.del").touch()
    synthetic_cases.write_cases(case_directory, {1: 2, 2: 1})
    knowledge_base.sync_sources()
    assert query_case_revision(knowledge_base, 1) == 2
