"""The HTTP API: token-authenticated endpoints that delegate to the services."""
