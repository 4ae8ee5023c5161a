"""Importing tweets from files, pipes and the API."""
