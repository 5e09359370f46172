"""Splits manuals and release notes into entries with problems and fixes."""
