"""Data types that the indexer's packages share."""
