"""Confidence intervals over repeats."""

import math
from collections.abc import Iterable
from statistics import NormalDist, fmean, stdev

from .blocks import Estimate


def estimate(repeats: Iterable[float | None]) -> Estimate:
    values = [value for value in repeats if value is not None and math.isfinite(value)]
    if len(values) < 2:
        return Estimate(values[0] if values else None, None)
    return from_moments(fmean(values), stdev(values), len(values))


def from_moments(mean: float | None, deviation: float | None, count: int) -> Estimate:
    if deviation is None or count < 2:
        return Estimate(mean, None)
    return Estimate(mean, student_975(count - 1) * deviation / math.sqrt(count))


def student_975(freedom: int) -> float:
    """Student's t at 97.5%: closed forms up to 2, then Cornish and Fisher's series (to 0.2%)."""
    if freedom == 1:
        return math.tan(math.pi * 0.475)
    if freedom == 2:
        return 0.95 * math.sqrt(2 / (1 - 0.95**2))
    z = NormalDist().inv_cdf(0.975)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))
