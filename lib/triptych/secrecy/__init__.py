"""Keeps passwords, tokens and keys out of run folders, so that a folder can be mailed."""
