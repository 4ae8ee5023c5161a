"""Runs, trained models and scoring."""
