"""Fit the rankers and the match classifiers."""
