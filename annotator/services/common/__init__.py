"""Exceptions and small helpers that every service uses."""
