import os
import subprocess
import sys
from contextlib import closing

import pytest

from eval.datasets import synthetic_cases
from indexer import workers
from indexer.knowledge_base import KnowledgeBase
from indexer.models.source_events import Source
from kb.errors import UnavailableError

pytestmark = pytest.mark.slow

ORPHANING_SCRIPT = """
import multiprocessing, os
from indexer.workers import MIN_ITEM_COUNT, WorkerPool
os.process_cpu_count = lambda: 2
pool = WorkerPool()
pool.reserve_workers(MIN_ITEM_COUNT)
print(*(child.pid for child in multiprocessing.active_children()), flush=True)
os._exit(9)
"""


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)


def test_workers_build_the_same_index_as_one_process(tmp_path, monkeypatch, two_cores):
    synthetic_cases.write_cases(tmp_path / "cases", dict.fromkeys(range(1, 61), 1))

    def build_index(name):
        with closing(KnowledgeBase(tmp_path / name)) as knowledge_base:
            knowledge_base.add_sources([Source("cases", str(tmp_path / "cases"))])
            commit = knowledge_base.get_snapshot().commit
            entries = list(knowledge_base.store.entries.iter_with_body(commit.metadata.revision_ids.tolist()))
            return entries, commit.metadata.records.tolist(), commit.frequencies.terms.tolist()

    expected = build_index("serial")
    monkeypatch.setattr(workers, "MIN_ITEM_COUNT", 10)
    # The workers import these afresh, so only the parent loses them.
    monkeypatch.delattr("indexer.ingestion.sync.prepare_entry")
    monkeypatch.delattr("indexer.search.replay.analyze_entry")
    assert len(expected[0]) == 60
    assert build_index("parallel") == expected


def test_a_killed_worker_is_reported(two_cores):
    with closing(workers.WorkerPool()) as pool:
        pool.reserve_workers(workers.MIN_ITEM_COUNT)
        with pytest.raises(UnavailableError, match="worker process was killed"):
            list(pool.map_items(os._exit, [1]))


def test_workers_exit_when_their_parent_is_killed():
    # Each worker holds the pipe open, so the output ends only when all have exited.
    result = subprocess.run([sys.executable, "-c", ORPHANING_SCRIPT], capture_output=True, timeout=60)
    assert result.returncode == 9
    assert len(result.stdout.split()) == 2
