"""Ratings from a real history of matches."""

from triptych.sdk import lazy_names

__getattr__ = lazy_names(__name__, JOB=".job", VIEW=".view")
