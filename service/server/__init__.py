"""The HTTP server: app assembly, middleware, logging, metrics, health checks and shutdown."""
