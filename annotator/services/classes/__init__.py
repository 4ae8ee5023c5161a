"""Editing a project's classes."""
