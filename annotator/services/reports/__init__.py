"""Counts, time series and the situation report."""
