"""The grid job, which finds the fewest cells to whiten so that no p blacks line up."""

from triptych.sdk import lazy_names

__getattr__ = lazy_names(__name__, JOB=".job", VIEW=".view")
