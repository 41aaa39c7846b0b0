"""Keeps results by key in `out/.store`, so that no task is computed twice."""
