"""Builds queries from a tracker's history, and replays each at its original time."""
