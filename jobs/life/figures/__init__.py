"""Still lifes, oscillators and ships, decided by a SAT solver."""

from triptych.sdk import lazy_names

__getattr__ = lazy_names(__name__, JOB=".job", VIEW=".view")
