"""HTTP building blocks that every interface shares: errors, request limits, request origin and cookies."""
