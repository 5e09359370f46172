"""Benchmarks and fitting scripts for maintainers. They are not in the wheel."""
