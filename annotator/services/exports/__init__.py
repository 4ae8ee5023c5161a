"""Exporting tweets and models, and classifying files."""
