"""Evaluation: labelled datasets, metrics, model fitting and benchmarks."""
