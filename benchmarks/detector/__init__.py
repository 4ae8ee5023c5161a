"""Benchmarks of the Class-Detector: `python -m benchmarks.detector --help`."""
