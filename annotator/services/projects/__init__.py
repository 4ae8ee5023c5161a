"""Projects, their permissions, class sets and audit log."""
