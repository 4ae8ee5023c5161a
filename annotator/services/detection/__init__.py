"""Class-Detector runs and the review of their proposals."""
