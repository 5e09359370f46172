"""Parsers for Jira issues and their two rich text formats."""
