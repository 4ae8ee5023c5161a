"""Scheduling, start-up, backups, deletion and undo."""
