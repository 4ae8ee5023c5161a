"""Urgency scores that need no labels, and improve with a team's feedback."""
