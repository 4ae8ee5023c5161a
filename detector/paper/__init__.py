"""The published Class-Detector: its support model, selectors and triggers."""
