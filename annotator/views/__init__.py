"""HTML views, which parse requests and call services. Each module defines its own URL patterns."""
