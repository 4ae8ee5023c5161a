"""Benchmarks. `make bench-*` runs them; CI does not."""
