"""Simulates a queue event by event, in seconds: tickets arrive, wait, play and come back."""
