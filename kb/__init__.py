"""Domain model and text analysis: entries, and parsers for pastes, threads, manuals and cases."""
