"""Loads a job and makes its points. Both `config` and `engine` rest on this."""
