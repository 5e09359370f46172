"""The answer pipeline, from a parsed paste to an Answer."""
