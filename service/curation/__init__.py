"""Usage reports and lint checks for curators."""
