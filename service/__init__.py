"""Turns a paste into an Answer, and serves it through every interface."""
