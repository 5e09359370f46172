"""Labelled and synthetic data, with its loaders. It is not in the wheel."""
