"""Finds each chain's cheapest filling in whole numbers, and the steps that nearly match it."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .frame import Frame, Prices, Tables

NEVER = 1 << 29


class Chain(NamedTuple):
    """The rows of one strip that lie in the top, the band or the bottom of a frame."""

    strip: int
    part: int
    """Top, band or bottom."""


class Terms(NamedTuple):
    """A number for a board whose bands stand m and k times: base + m rows + k cols + m k both."""

    base: int
    rows: int
    cols: int
    both: int

    def moved(self, here: Frame, there: Frame) -> "Terms":
        """Return the terms restated for another frame of the same family.

        They are exact if that frame is whole bands larger.
        """
        steps = there.rows - here.rows, there.cols - here.cols, there.period
        m, k, laps = (Fraction(step, here.period or 1) for step in steps)
        base = self.base + m * self.rows + k * self.cols + m * k * self.both
        bands = self.rows + k * self.both, self.cols + m * self.both, laps * self.both
        return Terms(int(base), *(int(laps * term) for term in bands))


def term_of(frame: Frame, chain: Chain) -> int:
    """Return the index in `Terms` of the term that a chain's cost adds to."""
    return (chain.part == 1) + 2 * (chain.strip in frame.band)


def chains_of(frame: Frame) -> list[Chain]:
    """Return every chain of a frame, strip by strip and from the top down."""
    return [
        Chain(strip, part) for strip in range(frame.strips) for part in range(len(frame.chains))
    ]


def costs_of(frame: Frame, prices: Prices, chain: Chain) -> Array:
    """Return a chain's costs under the prices, by row and state.

    A last row holds what the next chain's first state earns this one.
    """
    tables, rows, (strip, part) = frame.tables, frame.chains[chain.part], chain
    across = prices.across[rows.start : rows.stop]
    costs = np.zeros((len(rows) + 1, len(tables.left)), np.int32)
    costs[:-1] = tables.costs[frame.kinds[strip]]
    if strip < frame.strips - 1:
        costs[:-1] += across[:, frame.cuts[strip]].take(tables.right, axis=1)
    if strip:
        costs[:-1] -= across[:, frame.cuts[strip - 1]].take(tables.left, axis=1)
    costs[0] += prices.down[strip] * bool(part)
    costs[-1] -= prices.down[strip] * (part < len(frame.chains) - 1)
    costs[:, ~tables.is_legal] = NEVER
    if not part:  # the rows above the board are white
        costs[0, : -(1 << tables.width)] = NEVER
    return costs


def cheapest(frame: Frame, prices: Prices) -> dict[Chain, int]:
    """Return the cost of each chain's cheapest filling under the prices."""
    return {
        chain: int(least_costs(frame.tables, costs_of(frame, prices, chain), False)[-1].min())
        for chain in chains_of(frame)
    }


def terms_of(frame: Frame, least: dict[Chain, int]) -> Terms:
    """Return the chains' least costs added up by term. A white counts as UNIT."""
    return Terms(
        *(sum(v for c, v in least.items() if term_of(frame, c) == term) for term in range(4))
    )


@kernel
def least_costs(tables: Tables, costs: Array, is_up: bool) -> Array:
    """Return the least cost from one end of the chain to each state, its own cost included."""
    least, count = costs.copy(), costs.shape[1]
    meets = tables.after if is_up else tables.before
    for done in range(1, len(costs)):
        row = len(costs) - 1 - done if is_up else done
        best = least[row + 1 if is_up else row - 1].copy()
        for bit in range(tables.width):
            step = 1 << bit if is_up else count >> tables.width << bit
            for start in range(0, count, 2 * step):
                for state in range(np.uint64(start), np.uint64(start + step)):
                    best[state] = min(best[state], best[state + np.uint64(step)])
        for state in range(np.uint64(count)):
            least[row, state] = min(least[row, state] + best[meets[state]], NEVER)
    return least


def near_steps(tables: Tables, costs: Array, margin: int) -> Array:
    """Return (row, state before, state) for each step of a nearly cheapest filling.

    Such a filling costs at most `margin` more than the cheapest.
    """
    down, up = (least_costs(tables, costs, is_up).astype(np.int64) for is_up in (False, True))
    limit, count = down[-1].min() + margin, costs.shape[1]
    row, state = np.nonzero(down[1:] + up[1:] - costs[1:] <= limit)
    oldest = np.arange(1 << tables.width) * (count >> tables.width)
    needed = tables.before[state][:, None].astype(np.int64)
    before = oldest | state[:, None] >> tables.width
    is_near = down[row[:, None], before] + up[row + 1, state][:, None] <= limit
    step, which = np.nonzero(is_near & (before & needed == needed))
    return np.stack([row[step] + 1, before[step, which], state[step]], axis=1)
