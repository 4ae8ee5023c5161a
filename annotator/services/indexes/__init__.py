"""Derived data that makes reads fast: search, vectors, rollups, scores and places."""
