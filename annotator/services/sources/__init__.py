"""Live sources: polled services and inbound webhooks."""
