"""Parsers for delimited text: tables of cases and Jira's CSV export."""
