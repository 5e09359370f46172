"""The speed benchmark: `python -m eval.benchmarks.speed --help`."""
