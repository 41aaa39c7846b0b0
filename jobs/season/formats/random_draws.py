"""A tournament's random draws. Each depends on the repeat and on what is drawn, and nothing else,
so all formats meet the same luck and batches do not matter.

They are 32 bits wide, so that a loop over repeats runs eight or more at a time.
"""

from statistics import NormalDist

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import branch
from triptych.sdk.kernels import inner_kernel

MOST_ENTRANTS = 1024
MATCH, STRENGTH, LOT, SEEDING, LOBBY, GOALS = range(6)
QUANTILES = 4096
"""A true strength is one of so many, equally likely."""


@inner_kernel
def key_of(purpose: int, one: int, other: int, number: int) -> np.uint32:
    """Return the 32-bit key that names a draw by its purpose, two entrants and a number."""
    thing = ((number * MOST_ENTRANTS + one) * MOST_ENTRANTS + other) * 8 + purpose
    return np.uint32(branch(np.uint64(0), thing) >> np.uint64(32))


@inner_kernel
def bits(low: np.uint32, high: np.uint32, key: np.uint32) -> np.uint32:
    """Return 32 random bits for the draw `key` in the repeat with the keys `low` and `high`.

    The high bits are the good ones. The constants are those of Wellons' lowbias32. Numba widens
    each step, so each is narrowed.
    """
    mixed = np.uint32(np.uint32(low ^ key) * np.uint32(0x7FEB352D))
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> np.uint32(15))) + high)
    return np.uint32(mixed * np.uint32(0x846CA68B))


@inner_kernel
def uniform(drawn: np.uint32) -> np.float32:
    """Turn random bits into a number from 0 up to, but not including, 1."""
    return np.float32(np.int32(drawn >> np.uint32(8))) * np.float32(2.0**-24)


@inner_kernel
def result(
    luck: np.float32, first: np.float32, second: np.float32, win: np.float32, loss: np.float32
) -> tuple[bool, bool]:
    """Return whether the first side wins, and whether it loses.

    Its odds of winning are its strength over the second's and over `win`, and its odds of losing
    likewise with `loss` (Rao and Kupper).
    """
    wins = luck * (first + win * second) < first
    return bool(wins), bool(luck * (second + loss * first) >= loss * first)


def strength_table(leads: Array, deviations: Array) -> Array:
    """Return each entrant's equally likely true strengths. Both arguments are in log odds."""
    if not deviations.any():
        return np.asarray(np.exp((leads - leads.mean()).clip(-40, 40))[:, None], np.float32)
    normal = np.array([NormalDist().inv_cdf((at + 0.5) / QUANTILES) for at in range(QUANTILES)])
    logs = (leads - leads.mean())[:, None] + deviations[:, None] * (normal / normal.std())
    return np.asarray(np.exp(logs.clip(-40, 40)), np.float32)
