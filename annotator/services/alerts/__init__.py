"""Rules, and notifications to destinations outside Upwell."""
