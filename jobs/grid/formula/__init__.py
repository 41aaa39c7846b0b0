"""The grid_formula job, which solves the grid puzzle for every n at once."""

from triptych.sdk import lazy_names

__getattr__ = lazy_names(__name__, JOB=".job", VIEW=".view")
