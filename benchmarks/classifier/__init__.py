"""Accuracy and speed of the classifier: `python -m benchmarks.classifier --help`."""
