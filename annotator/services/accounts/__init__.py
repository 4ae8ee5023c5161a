"""Users, memberships and API tokens."""
