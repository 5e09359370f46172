"""Text analysis that pastes, threads and documents share."""
