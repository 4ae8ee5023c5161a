"""File readers and writers. This package does not import Django or access the database."""
