"""Parsers for Slack exports and message markup."""
