"""Renders answers as text and Markdown, for any interface."""
