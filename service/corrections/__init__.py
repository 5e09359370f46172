"""Stores curators' corrections and applies them to entries."""
