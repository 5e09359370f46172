"""Render the results of an evaluation as terminal tables, JSON or HTML."""
