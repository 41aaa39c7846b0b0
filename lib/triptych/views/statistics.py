"""Confidence intervals over repeats."""

import math
from collections.abc import Iterable
from statistics import fmean, stdev

from .blocks import Estimate


def estimate(repeats: Iterable[float | None]) -> Estimate:
    """Return the mean of the finite values, with its 95% interval if there are two or more."""
    values = [value for value in repeats if value is not None and math.isfinite(value)]
    if len(values) < 2:
        return Estimate(values[0] if values else None, None)
    return from_moments(fmean(values), stdev(values), len(values))


def from_moments(mean: float | None, deviation: float | None, count: int) -> Estimate:
    """Return a mean with its 95% interval, from a sample's standard deviation and size."""
    if deviation is None or count < 2:
        return Estimate(mean, None)
    return Estimate(mean, student_975(count - 1) * deviation / math.sqrt(count))


def student_975(freedom: int) -> float:
    """Return the 97.5th percentile of Student's t with so many degrees of freedom."""
    from scipy.special import stdtrit  # scipy.stats has the same, and takes a second to load

    return float(stdtrit(freedom, 0.975))
