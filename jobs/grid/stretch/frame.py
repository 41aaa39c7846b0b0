"""A board with a band of rows and a band of strips that can each be repeated any number of times.

              left | band | right          Each strip is three chains of rows. A chain's first
        top     1     6      1             state has a price, the same for the band and the bottom,
       band     6    36      6             which the chain before it earns. Likewise the cuts on
     bottom     1     6      1             both sides of the band of strips share their prices.

So prices cancel however often the bands are repeated. The numbers are the chains' weights in
tuning, as if each band stood six times.
"""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

UNIT = 120_960
"""What a white costs. Every small number divides it."""
LAPS = 6
WINDOWS = {2: (1, 2), 3: (4, 4), 4: (3, 5)}
"""By p, the height and width of a strip's state."""


class Tables(NamedTuple):
    """The tables that describe a strip, by state.

    A state is a few rows of the strip, the oldest in the highest bits, with 1 for white.
    """

    width: int
    left: Array
    right: Array
    is_legal: Array
    before: Array
    """The blackest state that may come before; any whiter oldest row will do too."""
    after: Array
    costs: Array
    """The cost of the newest row: in the first strip, in a middle one, and in the last."""


class Frame(NamedTuple):
    """A family of boards, made by repeating a band of `period` rows and one of columns.

    `rows` and `cols` are without the bands. With a period of 0 it is a plain board.
    """

    p: int
    rows: int
    cols: int
    period: int

    def grown(self, by: int) -> "Frame":
        """Return the frame with `by` more rows and `by` more columns."""
        return self._replace(rows=self.rows + by, cols=self.cols + by)

    @property
    def tables(self) -> Tables:
        """Return the tables by state for this frame's p."""
        return tables_for(self.p, *WINDOWS[self.p])

    @property
    def strips(self) -> int:
        """Return the number of strips when the band stands once."""
        return self.cols + self.period - WINDOWS[self.p][1] + 1

    @property
    def band(self) -> range:
        """Return the strips that make up the band, which lies in the middle."""
        first = (self.strips - self.period) // 2
        return range(first, first + self.period)

    @property
    def chains(self) -> list[range]:
        """Return the rows of the top, the band and the bottom. A plain board has one range."""
        top, end = self.rows // 2, self.rows + self.period
        ends = (0, top, top + self.period, end) if self.period else (0, end)
        return [range(*pair) for pair in itertools.pairwise(ends)]

    @property
    def cuts(self) -> Array:
        """Return which table of prices lies to the right of each strip but the last."""
        cuts = np.arange(self.strips - 1)
        cuts[self.band.stop - 1] -= self.period
        return cuts

    @property
    def kinds(self) -> Array:
        """Return each strip's row of `Tables.costs`."""
        return np.array([0, *[1] * (self.strips - 2), 2])


class Prices(NamedTuple):
    """A frame's prices: between neighbouring strips, and between the chains of a strip."""

    across: Array
    """By row, cut and overlap. The strip on the left pays."""
    down: Array
    """By strip and state, where chains meet. The chain that starts there pays."""


@cache
def tables_for(p: int, height: int, width: int) -> Tables:
    """Return the tables for states of this height and width, with runs of p forbidden."""
    state = np.arange(1 << height * width)
    rows = [state >> age * width & (1 << width) - 1 for age in reversed(range(height))]
    left = sum((row >> 1) << age * (width - 1) for age, row in enumerate(reversed(rows)))
    right = sum(
        row % (1 << width - 1) << age * (width - 1) for age, row in enumerate(reversed(rows))
    )
    black = [~row & (1 << width) - 1 for row in rows]
    across = [np.bitwise_and.reduce([row >> step for step in range(p)]) for row in black]
    upright = [
        _forced(black[end - p + 1 : end], width) & black[end] for end in range(p - 1, height)
    ]
    before = _forced(black[: p - 1][::-1], width) << (height - 1) * width | state >> width
    after = state << width & len(state) - 1 | _forced(black[1 - p :], width)
    white = rows[-1][:, None] >> np.arange(width)[::-1] & 1
    shares = np.array([np.arange(width, 0, -1), np.ones(width, int), np.arange(1, width + 1)])
    indices = np.array([left, right, before, after], np.uint32)
    is_legal = ~np.any([*across, *upright], axis=0)
    costs = shares @ white.T * (UNIT // width)
    return Tables(width, indices[0], indices[1], is_legal, indices[2], indices[3], costs)


def _forced(black: list[Array], width: int) -> Array:
    """Return the cells of the next row that would complete a run with these rows."""
    ages = list(enumerate(reversed(black), 1))
    lines = black, [row << age for age, row in ages], [row >> age for age, row in ages]
    ends = np.bitwise_or.reduce([np.bitwise_and.reduce(line) for line in lines])
    return np.asarray(ends & (1 << width) - 1)
