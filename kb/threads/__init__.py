"""Extracts the problems of an issue thread and the resolution of each."""

from kb.threads.boilerplate import learn_boilerplate, strip_boilerplate
from kb.threads.parser import parse_thread

__all__ = ["learn_boilerplate", "parse_thread", "strip_boilerplate"]
