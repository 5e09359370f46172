"""Fit the default ranker and match classifier weights: `python -m eval.benchmarks.fit BENCHMARK`."""

from pathlib import Path

import click

from eval.datasets.benchmark_sets import cache_option
from eval.datasets.training_data import fit_weights, open_training_sets, set_option
from service.matching.weights import DEFAULT_WEIGHTS_PATH


@click.command()
@click.argument("benchmark", type=click.Path(exists=True, file_okay=False, path_type=Path))
@set_option
@cache_option
def main(benchmark: Path, set_names: tuple[str, ...], cache: Path) -> None:
    """Fit the rankers and match classifiers on the selected sets in BENCHMARK and the calibration sets."""
    with open_training_sets(benchmark, set_names, cache) as labelled_sets:
        DEFAULT_WEIGHTS_PATH.write_text(fit_weights(labelled_sets).model_dump_json(indent=1) + "\n")
    click.echo(f"Wrote {DEFAULT_WEIGHTS_PATH}")


if __name__ == "__main__":
    main()
