"""Sending a run to a Ray cluster, following it, and bringing it home."""
