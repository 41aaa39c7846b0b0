"""The `matchmaker` job, which simulates a game's queue with time measured in seconds."""

from triptych.sdk import lazy_names

__getattr__ = lazy_names(__name__, JOB=".job", VIEW=".view")
