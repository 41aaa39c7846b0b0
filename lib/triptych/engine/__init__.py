"""Turns points into tasks, and their results into a run folder."""
