"""Match classification: decides whether a retrieved entry is the problem of a query, and the verdict."""
