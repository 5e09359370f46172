"""The database of answers, votes, corrections and tokens."""
