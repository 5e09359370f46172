"""The benchmark of how indexing time, query latency and memory scale with the number of entries."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from eval.benchmarks.speed.installation import CommandTiming, Installation
from eval.benchmarks.speed.issues import read_query_texts, write_synthetic_issues
from eval.benchmarks.speed.timing import format_ratio, format_table, measure_latencies_ms

MAX_QUERIES_PER_TRACKER = 50


def benchmark_growth(
    tracker_directories: Sequence[Path], entry_counts: tuple[int, int], cache_directory: Path
) -> str:
    """Return a table that compares two synthetic knowledge bases with the sizes in `entry_counts`.

    They are generated from the issues in `tracker_directories`, and cached in `cache_directory`.
    """
    queries = [
        query
        for tracker_directory in tracker_directories
        for query in read_query_texts(tracker_directory)[:MAX_QUERIES_PER_TRACKER]
    ]
    small_metrics, large_metrics = (
        _measure_knowledge_base(cache_directory / f"spliced-{count}", tracker_directories, count, queries)
        for count in entry_counts
    )
    rows = (
        (label, small_value, large_metrics[label], format_ratio(large_metrics[label] / small_value))
        for label, small_value in small_metrics.items()
    )
    return format_table(("Entries", *(f"{count:,}" for count in entry_counts), "Ratio"), rows)


def _measure_knowledge_base(
    data_directory: Path, tracker_directories: Sequence[Path], entry_count: int, queries: Sequence[str]
) -> dict[str, float]:
    """Return the indexing and query metrics of a knowledge base of `entry_count` entries, by row label."""
    indexing = _ensure_knowledge_base(data_directory, tracker_directories, entry_count)
    installation = Installation(data_directory, {"SYNC_MINUTES": "0"})
    with installation.start_server() as server, server.open_client() as client:
        initial_cpu_seconds = server.read_cpu_seconds()
        latencies_ms = measure_latencies_ms(client.ask_question, queries)
        query_cpu_seconds = server.read_cpu_seconds() - initial_cpu_seconds
        return {
            "Indexing, ms an entry": 1000 * indexing.seconds / entry_count,
            "Indexing, CPU ms an entry": 1000 * indexing.cpu_seconds / entry_count,
            "Median query, ms": median(latencies_ms),
            "Mean query, CPU ms": 1000 * query_cpu_seconds / len(queries),
            "Peak memory while serving, MB": server.read_peak_memory_mb(),
        }


def _ensure_knowledge_base(
    data_directory: Path, tracker_directories: Sequence[Path], entry_count: int
) -> CommandTiming:
    """Index `entry_count` synthetic issues into `data_directory`, and return the timing of that.

    Both the knowledge base and the timing are cached for later runs.
    """
    timing_path = data_directory.with_suffix(".json")
    if not timing_path.exists():
        shutil.rmtree(data_directory, ignore_errors=True)
        with TemporaryDirectory() as export_directory:
            write_synthetic_issues(Path(export_directory), tracker_directories, entry_count)
            timing = Installation(data_directory).run_command("add", export_directory, "--name", "spliced")
            timing_path.write_text(json.dumps(timing))
    return CommandTiming(*json.loads(timing_path.read_text()))
