"""Runs labelled queries and computes metrics from their outcomes."""
