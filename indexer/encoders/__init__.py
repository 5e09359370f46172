"""Encoders, which turn text into unit vectors."""
