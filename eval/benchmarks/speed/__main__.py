"""The command line of the speed benchmark: `python -m eval.benchmarks.speed`."""

import sys
from pathlib import Path

import click

from eval.benchmarks.speed.features import benchmark_features
from eval.benchmarks.speed.formats import benchmark_formats
from eval.benchmarks.speed.growth import benchmark_growth
from eval.benchmarks.speed.issues import EXPORT_FILE_NAME
from eval.benchmarks.speed.peers import PeerRunner, compare_cold_starts, compare_with_peers
from eval.benchmarks.speed.processor import describe_processor
from eval.benchmarks.speed.syncs import benchmark_first_add, benchmark_syncs
from eval.datasets.benchmark_sets import cache_option


def _get_tracker_directory(datasets_directory: Path, tracker_name: str) -> Path:
    """Return the subdirectory `tracker_name` of `datasets_directory`, which must contain an issue export."""
    tracker_directory = datasets_directory / tracker_name
    if not (tracker_directory / EXPORT_FILE_NAME).is_file():
        raise click.UsageError(f"{tracker_directory} holds no {EXPORT_FILE_NAME}.")
    return tracker_directory


def _find_tracker_directories(datasets_directory: Path) -> list[Path]:
    """Return the subdirectories of `datasets_directory` that contain both queries and an issue export."""
    query_paths = sorted(datasets_directory.glob("*/queries.jsonl"))
    return [path.parent for path in query_paths if path.with_name(EXPORT_FILE_NAME).exists()]


@click.group(chain=True)
@click.argument("sets", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def main(context: click.Context, sets: Path) -> None:
    """Print Casebook's speed as Markdown tables. Name one part or several, on a quiet Linux machine.

    SETS holds a folder for each tracker, with issues.jsonl.gz and queries.jsonl, and the runner peers.py.
    """
    context.obj = sets


@main.command("peers", help="Start-up, indexing, queries and memory beside txtai and LlamaIndex.")
@click.option("--python", default=sys.executable, help="The interpreter that has the peers installed.")
@click.option("--tracker", "tracker_names", multiple=True, default=("ty", "uv"), show_default=True)
@click.pass_obj
def run_peer_benchmarks(datasets_directory: Path, python: str, tracker_names: tuple[str, ...]) -> None:
    """Print the processor, then comparisons with the peers: cold start, and each of `tracker_names`."""
    runner = PeerRunner(datasets_directory / "peers.py", python)
    tracker_directories = [_get_tracker_directory(datasets_directory, name) for name in tracker_names]
    click.echo(f"{describe_processor()}\n")
    click.echo(compare_cold_starts(tracker_directories[0], runner))
    for tracker_directory in tracker_directories:
        click.echo(compare_with_peers(tracker_directory, runner))


@main.command("features", help="Every command, surface and source format, on small and large inputs.")
@click.option("--tracker", "tracker_name", default="uv", show_default=True)
@click.pass_obj
def run_feature_benchmarks(datasets_directory: Path, tracker_name: str) -> None:
    """Print the timings of each command, interface and source format, using the dataset `tracker_name`."""
    tracker_directory = _get_tracker_directory(datasets_directory, tracker_name)
    for table in benchmark_features(tracker_directory):
        click.echo(table)
    click.echo(benchmark_formats(tracker_directory))


@main.command("scaling", help="Syncs, a first add to a running server, and ten times the entries.")
@click.option("--only", type=click.Choice(["syncs", "first-add", "growth"]))
@click.option(
    "--tracker", "tracker_name", default="rust", show_default=True, help="For the syncs and the add."
)
@click.option("--entries", "entry_counts", type=(int, int), default=(20_000, 200_000), show_default=True)
@cache_option
@click.pass_obj
def run_scaling_benchmarks(
    datasets_directory: Path, only: str | None, tracker_name: str, entry_counts: tuple[int, int], cache: Path
) -> None:
    """Print the scaling benchmark named by `only`, or all three if `only` is None."""
    tracker_directory = _get_tracker_directory(datasets_directory, tracker_name)
    if only in (None, "syncs"):
        click.echo(benchmark_syncs(tracker_directory))
    if only in (None, "first-add"):
        click.echo(benchmark_first_add(tracker_directory))
    if only in (None, "growth"):
        click.echo(benchmark_growth(_find_tracker_directories(datasets_directory), entry_counts, cache))


if __name__ == "__main__":
    main()
