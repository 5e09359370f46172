"""Handles follow-up messages."""
