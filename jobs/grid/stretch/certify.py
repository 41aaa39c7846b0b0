"""The task that proves a lower bound for a frame, however often its bands stand."""

from typing import NamedTuple

import numpy as np

from ..solver.known_bounds import Certificate
from .annealing import anneal, no_prices
from .chains import Chain, Terms, cheapest, terms_of
from .frame import UNIT, WINDOWS, Frame, Prices
from .repair import Repair, repair

_SCHEDULE = ((15, 5), (25, 5), (40, 8), (60, 8), (90, 12), (130, 16), (180, 12))
"""Beta and sweeps. Past 200 the factors leave a float's range."""
_MARGIN = UNIT // 48
_REPAIRS = 10
_SPARE = UNIT // 200
"""Asked of the base term beyond its need, as rounding may take some back."""


class Bound(NamedTuple):
    """A lower bound for every board that a frame stretches to, with its certificate."""

    frame: Frame
    lower: Terms
    certificate: Certificate

    def on(self, frame: Frame) -> "Bound":
        """Return this bound restated for another frame of the same family."""
        lower = self.lower.moved(self.frame, frame)
        return Bound(frame, lower, self.certificate._replace(certified_bound=lower.base))


def memory_for(frame: Frame) -> int:
    """Return the bytes to ask for a task that certifies this frame."""
    return 16 * (frame.rows + frame.period) * frame.strips * len(frame.tables.left) + 500_000_000


def certify(frame: Frame, whites: Terms) -> Bound:
    """Return the best lower bound found for a frame. It aims at the `whites` of a grid."""
    prices = no_prices(frame)
    for beta, sweeps in _SCHEDULE:
        prices = anneal(frame, prices, beta, sweeps)
    targets = Terms((whites.base - 1) * UNIT + _SPARE, *(term * UNIT for term in whites[1:]))
    last, found = Repair(prices, {}), []
    for attempt in range(_REPAIRS):
        # The bands come first: if they hold, the bound is off by a constant at worst.
        terms = (1, 2, 3) if attempt >= _REPAIRS - 2 else (0, 1, 2, 3)
        last = repair(frame, last, targets, _MARGIN, terms) if frame.period or 0 in terms else last
        least = cheapest(frame, last.prices)
        base, *bands = terms_of(frame, least)
        lower = Terms(-(-base // UNIT), *(term // UNIT for term in bands))
        found.append(Bound(frame, lower, _written(frame, last.prices, least, lower.base)))
        if lower == whites:
            break
    return max(found, key=lambda each: each.lower[::-1])


def _written(frame: Frame, prices: Prices, least: dict[Chain, int], bound: int) -> Certificate:
    """Return the prices as a certificate that `check.py` reads.

    There a strip pays for its first column, so shares become prices.
    """
    height, width = WINDOWS[frame.p]
    white = np.arange(prices.across.shape[2])[:, None] >> np.arange(width - 1) & 1
    folded = prices.across + white @ np.arange(1, width) * (UNIT // width)
    top = frame.chains[0].stop
    layout = [frame.rows, frame.cols, frame.period, top, frame.band.start, height, width, UNIT]
    laps = [least.get(Chain(strip, 1), 0) for strip in range(frame.strips)]
    data = np.concatenate([layout, laps, folded.ravel()]).astype("<i4").tobytes()
    return Certificate("stretch", bound, width, data)
