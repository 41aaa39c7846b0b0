"""The atlas of spaceships."""

from triptych.sdk import lazy_names

__getattr__ = lazy_names(__name__, JOB=".job", VIEW=".view")
