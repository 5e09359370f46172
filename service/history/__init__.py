"""Stores answers and rebuilds them for later readers."""
