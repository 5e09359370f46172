"""Smoke tests of the speed benchmarks on minimal input. No assertion depends on how fast the machine is."""

import json
import shutil
import sys
from itertools import islice

import click
import pytest

from eval.benchmarks.speed.commands import measure_command_seconds
from eval.benchmarks.speed.formats import (
    RENDERERS_BY_FORMAT,
    benchmark_formats,
    build_sample_entries,
    write_files,
)
from eval.benchmarks.speed.growth import benchmark_growth
from eval.benchmarks.speed.installation import Installation
from eval.benchmarks.speed.interfaces import measure_server_latencies
from eval.benchmarks.speed.issues import EXPORT_FILE_NAME, generate_synthetic_issues, write_export
from eval.benchmarks.speed.peers import PeerRunner, compare_with_peers
from eval.benchmarks.speed.syncs import benchmark_first_add, benchmark_syncs
from indexer.models.source_events import SkippedItem, Source, SyncState
from indexer.sources import read_source
from kb.entries import Entry

DEVICES = ("printer", "scanner", "router", "kettle", "camera", "speaker")
SYMPTOMS = ("jams on thick paper", "drops every call", "hums at night", "leaks warm water", "shows no light")
STARTER_QUERY = "neuron-ls: command not found"


@pytest.fixture
def dataset_directory(tmp_path):
    """A benchmark data set with five issues and two queries."""
    issues = [
        {
            "number": number,
            "url": f"https://github.com/example/office/issues/{number}",
            "title": f"Our old {device} {symptom}",
            "body": f"Since the update the {device} {symptom} and nobody in the office knows why",
            "author": {"login": "reporter"},
            "comments": [{"author": {"login": "maintainer"}, "body": f"Try turning the {device} off and on"}],
        }
        for number, (device, symptom) in enumerate(zip(DEVICES, SYMPTOMS, strict=False), 1)
    ]
    queries = [{"id": device, "text": f"the {device} is broken", "relevant": []} for device in DEVICES[:2]]
    directory = tmp_path / "dataset"
    write_export(directory / EXPORT_FILE_NAME, issues)
    write_export(directory / "queries.jsonl", queries)
    return directory


def parse_table(markdown):
    """Return the body rows of the table `markdown`, as a mapping from the first cell to the other cells."""
    rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in markdown.splitlines()[2:])
    return {label: cells for label, *cells in rows}


@pytest.mark.slow
def test_each_metric_is_compared_with_the_best_peer_for_that_metric(dataset_directory):
    metrics_by_peer = {
        "txtai": {"index_s": 1e6, "p50_ms": 0.002, "p95_ms": 1, "peak_mb": 1},
        "llamaindex": {"index_s": 1e-6, "p50_ms": 1e6, "p95_ms": 1, "peak_mb": 1e9},
    }
    script_path = dataset_directory / "peers.py"
    script_path.write_text(f"import json, sys; print(json.dumps({json.dumps(metrics_by_peer)}[sys.argv[1]]))")
    runner = PeerRunner(script_path, sys.executable)
    table = parse_table(compare_with_peers(dataset_directory, runner, queries_per_client=1))
    assert all(table[label][3].startswith("0.0") for label in ("Indexing, s", "Median query, ms"))
    assert table["Queries a second"][1] == "500,000"
    assert int(table["Peak memory, MB"][3].rstrip("%")) > 100


@pytest.fixture
def installation(starter_directory, data_directory):
    """An Installation on a copy of the starter cases."""
    return Installation(shutil.copytree(starter_directory, data_directory))


@pytest.mark.slow
def test_server_benchmark_measures_api_web_mcp_and_slack_operations(installation):
    latencies_ms = measure_server_latencies(installation, [STARTER_QUERY], log_sizes_mb=[0.01])
    assert set(latencies_ms) == {
        "`serve`, until it answers",
        "API: ask",
        "API: a batch of 1",
        "API: an entry",
        "API: feedback",
        "API: a follow-up",
        "API: a 0.01 MB log",
        "Web: ask, and the answer's page",
        "Web: a shared answer",
        "Web: the box",
        "Web: entries",
        "Web: the curator's page",
        "MCP: `look_up`",
        "Slack: a command, until its reply",
    }
    assert all(latency_ms > 0 for latency_ms in latencies_ms.values())


@pytest.mark.slow
def test_command_benchmark_measures_query_and_maintenance_commands(installation):
    seconds_by_label = measure_command_seconds(installation, [STARTER_QUERY], 1)
    command_names = {label.split("`")[1] for label in seconds_by_label}
    assert command_names == {"ask", "show", "sources", "usage", "sync", "doctor", "backup", "eval"}
    assert all(seconds > 0 for seconds in seconds_by_label.values())


@pytest.mark.slow
def test_failed_command_raises_instead_of_returning_a_measurement(data_directory):
    with pytest.raises(click.ClickException, match="No such command"):
        Installation(data_directory).run_command("frobnicate")


@pytest.mark.parametrize("format_name", RENDERERS_BY_FORMAT)
def test_each_rendered_format_parses_to_all_sample_entries(dataset_directory, tmp_path, format_name):
    source_directory = tmp_path / "source"
    write_files(
        source_directory, RENDERERS_BY_FORMAT[format_name](build_sample_entries(dataset_directory, 3))
    )
    events = list(read_source(Source("notes", str(source_directory)), SyncState(), tmp_path))
    assert not [event for event in events if isinstance(event, SkippedItem)]
    assert len([event for event in events if isinstance(event, Entry)]) == 3


@pytest.mark.slow
def test_add_and_sync_benchmarks_report_their_rows(dataset_directory):
    assert list(parse_table(benchmark_formats(dataset_directory, ["PDF"], [2]))) == ["PDF"]
    sync_table = parse_table(benchmark_syncs(dataset_directory, round_count=1))
    assert sync_table["Sync, one thread changed"][1].endswith("%")
    assert "Every vector is stored" in parse_table(benchmark_first_add(dataset_directory))


@pytest.mark.slow
def test_synthetic_issues_are_distinct_and_their_indexing_time_is_cached(dataset_directory, tmp_path):
    issues = islice(generate_synthetic_issues([dataset_directory]), 12)
    assert len({issue["title"] for issue in issues}) == 12
    table = parse_table(benchmark_growth([dataset_directory], (12, 12), tmp_path / "cache"))
    assert table["Indexing, ms an entry"][2] == "1.0×"
