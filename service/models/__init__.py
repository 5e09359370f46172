"""Data types that the service's packages share."""
