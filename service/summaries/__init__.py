"""Optional summaries by a language model."""
