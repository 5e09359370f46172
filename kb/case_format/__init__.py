"""Parses and drafts the Markdown format of curated cases."""
