"""Benchmark every page, API call and command, on projects of 5,000 to 1,000,000 tweets."""
