"""Transactions, bulk writes and SQL for hot paths."""
