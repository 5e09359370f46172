"""The benchmark that compares Casebook with its peers, txtai and LlamaIndex, in one run."""

import json
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import click

from eval.benchmarks.speed.installation import Installation, ServerProcess
from eval.benchmarks.speed.issues import EXPORT_FILE_NAME, read_issues, read_query_texts, write_export
from eval.benchmarks.speed.timing import format_ratio, format_table, measure_latencies_ms
from eval.datasets.benchmark_sets import find_corpus_path

PEER_NAMES = ("txtai", "llamaindex")
CONCURRENT_CLIENT_COUNT = 16
QUERIES_PER_CLIENT = 50
COLD_START_ROUND_COUNT = 5
COLD_START_ISSUE_COUNT = 5
# A peer's first run loads its libraries from disk, so the faster of two runs is reported.
PEER_COLD_START_ROUND_COUNT = 2
MAX_ERROR_OUTPUT_CHARS = 1000

_COLUMN_HEADINGS = ("Casebook", *PEER_NAMES, "Against the better", "Target")


class BenchmarkResult(NamedTuple):
    """The metrics of one system. The field names are the JSON keys that the peer script prints."""

    index_s: float
    p50_ms: float
    p95_ms: float
    peak_mb: float


@dataclass(frozen=True)
class PeerRunner:
    """Runs the external script that benchmarks a peer."""

    script_path: Path
    # The interpreter that has the peers installed.
    python_executable: str

    def benchmark_peer(
        self, peer_name: str, dataset_directory: Path, output_directory: Path
    ) -> BenchmarkResult:
        """Run `peer_name` on the dataset in `dataset_directory`, and return the metrics that it prints."""
        rankings_path = output_directory / "rankings.jsonl"
        arguments = (self.python_executable, self.script_path, peer_name, dataset_directory, rankings_path)
        process = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=False)
        if process.returncode:
            raise click.ClickException(f"{peer_name} failed: {process.stderr[-MAX_ERROR_OUTPUT_CHARS:]}")
        metrics = json.loads(process.stdout.splitlines()[-1])
        return BenchmarkResult(*(metrics[name] for name in BenchmarkResult._fields))


def compare_with_peers(
    tracker_directory: Path, runner: PeerRunner, queries_per_client: int = QUERIES_PER_CLIENT
) -> str:
    """Return a table that compares Casebook with the best peer on the dataset in `tracker_directory`.

    For every system, indexing time includes start-up and each query is timed once. Only Casebook's
    queries go over HTTP.
    """
    queries = read_query_texts(tracker_directory)
    with TemporaryDirectory() as temp_directory:
        installation = Installation(Path(temp_directory) / "data")
        indexing_seconds = installation.run_command("add", find_corpus_path(tracker_directory)).seconds
        with installation.start_server() as server:
            with server.open_client() as client:
                latencies_ms = measure_latencies_ms(client.ask_question, queries)
            throughput = _measure_throughput(server, queries, queries_per_client)
            peak_memory_mb = server.read_peak_memory_mb()
        peers = [runner.benchmark_peer(name, tracker_directory, Path(temp_directory)) for name in PEER_NAMES]

    p50_ms = median(latencies_ms)
    p95_ms = quantiles(latencies_ms, n=20)[-1]
    peer_throughputs = [1000 / peer.p50_ms for peer in peers]
    throughput_ratio = format_ratio(throughput / max(peer_throughputs))
    peer_memory_mb = [peer.peak_mb for peer in peers]
    memory_percentage = f"{peak_memory_mb / min(peer_memory_mb):.0%}"
    return format_table(
        (f"`{tracker_directory.name}`", *_COLUMN_HEADINGS),
        (
            _build_speedup_row("Indexing, s", indexing_seconds, [peer.index_s for peer in peers], "12×"),
            _build_speedup_row("Median query, ms", p50_ms, [peer.p50_ms for peer in peers], "4×"),
            _build_speedup_row("95th percentile, ms", p95_ms, [peer.p95_ms for peer in peers], "2×"),
            ("Queries a second", throughput, *peer_throughputs, throughput_ratio, "5×"),
            ("Peak memory, MB", peak_memory_mb, *peer_memory_mb, memory_percentage, "40%"),
        ),
    )


def compare_cold_starts(
    tracker_directory: Path, runner: PeerRunner, round_count: int = COLD_START_ROUND_COUNT
) -> str:
    """Return a table of cold start times, using the issues and queries in `tracker_directory`.

    Casebook's is the median of `round_count` runs of `casebook ask` on the starter cases. A peer's is its
    time to index COLD_START_ISSUE_COUNT issues.
    """
    with TemporaryDirectory() as temp_name:
        temp_directory = Path(temp_name)
        dataset_directory = temp_directory / "dataset"
        issues = list(islice(read_issues(tracker_directory), COLD_START_ISSUE_COUNT))
        write_export(dataset_directory / EXPORT_FILE_NAME, issues)
        peer_queries = [{"id": text, "text": text} for text in ("crash", "error")]
        write_export(dataset_directory / "queries.jsonl", peer_queries)

        installation = Installation(temp_directory / "data")
        installation.run_command("add", "builtin:neuron")
        queries = read_query_texts(tracker_directory)[:round_count]
        casebook_seconds = median(installation.run_command("ask", "--", query).seconds for query in queries)
        peer_seconds = [
            min(
                runner.benchmark_peer(peer_name, dataset_directory, temp_directory).index_s
                for _ in range(PEER_COLD_START_ROUND_COUNT)
            )
            for peer_name in PEER_NAMES
        ]
    row = _build_speedup_row("Cold start, s", casebook_seconds, peer_seconds, "10×")
    return format_table(("", *_COLUMN_HEADINGS), [row])


def _build_speedup_row(
    label: str, casebook_duration: float, peer_durations: Sequence[float], target: str
) -> Sequence[str | float]:
    """Return a row with the speedup of `casebook_duration` over the shortest of `peer_durations`."""
    speedup = format_ratio(min(peer_durations) / casebook_duration)
    return (label, casebook_duration, *peer_durations, speedup, target)


def _measure_throughput(server: ServerProcess, queries: Sequence[str], queries_per_client: int) -> float:
    """Return the queries per second that `server` answers for CONCURRENT_CLIENT_COUNT clients."""
    send_queries = partial(_send_client_queries, server, queries, queries_per_client)
    start_time = perf_counter()
    with ThreadPoolExecutor(CONCURRENT_CLIENT_COUNT) as executor:
        list(executor.map(send_queries, range(CONCURRENT_CLIENT_COUNT)))
    return CONCURRENT_CLIENT_COUNT * queries_per_client / (perf_counter() - start_time)


def _send_client_queries(
    server: ServerProcess, queries: Sequence[str], query_count: int, client_index: int
) -> None:
    """Send `query_count` of `queries` on one connection, from an offset that depends on `client_index`."""
    with server.open_client() as client:
        for query_index in range(client_index * query_count, (client_index + 1) * query_count):
            client.ask_question(queries[query_index % len(queries)])
