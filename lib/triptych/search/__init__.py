"""Chooses a run's further points from its results: searches, pruning and seeds to a precision."""
