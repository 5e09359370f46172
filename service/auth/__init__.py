"""Authentication: resolves each request to a principal and its access scope."""
