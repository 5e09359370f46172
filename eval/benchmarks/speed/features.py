"""The benchmark of every command and server interface, on the starter cases and on an issue tracker."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from eval.benchmarks.speed.commands import measure_command_seconds
from eval.benchmarks.speed.installation import Installation
from eval.benchmarks.speed.interfaces import measure_server_latencies
from eval.benchmarks.speed.issues import EXPORT_FILE_NAME, read_query_texts
from eval.benchmarks.speed.syncs import time_sync_after_edit
from eval.benchmarks.speed.timing import format_table
from eval.scoring.queries import read_queries

STARTER_QUERIES_PATH = Path(__file__).parents[2] / "datasets" / "neuron" / "queries.jsonl"
MAX_QUERIES = 30
ROUND_COUNT = 3


def benchmark_features(tracker_directory: Path) -> Iterator[str]:
    """Yield a table of command timings and a table of server latencies.

    Each has one column for the starter cases and one for the dataset in `tracker_directory`.
    """
    with TemporaryDirectory() as temp_directory:
        starter_installation = Installation(Path(temp_directory) / "small")
        tracker_installation = Installation(Path(temp_directory) / "large")
        export_path = Path(shutil.copy(tracker_directory / EXPORT_FILE_NAME, temp_directory))
        starter_queries = [query.text for query in read_queries(STARTER_QUERIES_PATH)]
        datasets = (
            (starter_installation, "builtin:neuron", starter_queries[:MAX_QUERIES]),
            (tracker_installation, export_path, read_query_texts(tracker_directory)[:MAX_QUERIES]),
        )
        command_columns = []
        server_columns = []
        for installation, source, queries in datasets:
            add_timing = {"`add`": installation.run_command("add", source).seconds}
            server_columns.append(measure_server_latencies(installation, queries))
            command_columns.append(add_timing | measure_command_seconds(installation, queries, ROUND_COUNT))
        sync_seconds = time_sync_after_edit(tracker_installation, export_path)
        command_columns[-1]["`sync`, one thread changed"] = sync_seconds
    dataset_headings = ("Starter cases", f"`{tracker_directory.name}`")
    yield _format_columns(("Command, s", *dataset_headings), command_columns)
    yield _format_columns(("Server, ms", *dataset_headings), server_columns)


def _format_columns(headings: Sequence[str], columns: Sequence[Mapping[str, float]]) -> str:
    """Return a table with a row for each label in the last of `columns`. Missing values are left blank."""
    rows = ((label, *(column.get(label, "") for column in columns)) for label in columns[-1])
    return format_table(headings, rows)
