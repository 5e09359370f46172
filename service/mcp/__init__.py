"""The Model Context Protocol (MCP) interface, for coding agents."""
