"""Hashes and sends code that no file holds, and loads the user's modules."""
