"""Parsers for GitHub issues and discussions."""
