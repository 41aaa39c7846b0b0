"""Turns what jobs emit and return into the rows of Arrow tables."""
