"""Retrieval and ranking: finds the entries that are closest to a query, and orders them."""
