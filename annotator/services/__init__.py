"""Business logic and all database writes. No other layer calls `classifier` or `detector`."""
