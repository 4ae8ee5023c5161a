"""Model metrics, decision thresholds and recommendations."""
