"""Turns the events of a source into stored entries and vectors."""
