"""Storing, filtering, summarizing and triaging tweets."""
