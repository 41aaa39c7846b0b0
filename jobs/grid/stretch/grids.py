"""Grids with a band of rows and a band of columns that can be left out or repeated."""

import itertools
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .chains import Terms


class Stretchable(NamedTuple):
    """A grid with a band of `period` rows and one of columns, and where each band starts."""

    white: Array
    """The white cells, with each band once."""
    period: int
    band_row: int
    band_col: int

    def stretched(self, m: int, k: int) -> Array:
        """Return the white cells with the band of rows m times, and that of columns k times."""
        white = self.white
        for axis, first, times in ((0, self.band_row, m), (1, self.band_col, k)):
            before, band, after = np.split(white, [first, first + self.period], axis)
            white = np.concatenate([before, *[band] * times, after], axis)
        return white

    def whites(self) -> Terms:
        """Return the number of whites as terms in how often the bands stand."""
        none, cols, rows, both = (int(self.stretched(m, k).sum()) for m in (0, 1) for k in (0, 1))
        return Terms(none, rows - none, cols - none, both - rows - cols + none)


def best_stretchable(grids: list[Array], p: int, period: int) -> Stretchable | None:
    """Return the grid and bands with the fewest whites when stretched far, or None if none.

    A band can be repeated if the p - 1 rows that lead into it are also those that end it.
    """
    found = [
        Stretchable(white, period, *bands)
        for white in grids
        for bands in itertools.product(_seams(white, p, period), _seams(white.T, p, period))
    ]

    def whites_in_the_end(grid: Stretchable) -> tuple[int, ...]:
        own = grid.whites()
        return own.both, own.rows + own.cols, max(own.rows, own.cols), own.base

    return min(found, key=whites_in_the_end, default=None)


def _seams(white: Array, p: int, period: int) -> list[int]:
    repeats = (white[period:] == white[:-period]).all(axis=1)
    ends = range(p - 1, len(repeats) + 1)
    seams = [end for end in ends if repeats[end - p + 1 : end].all()]
    return [seam for seam in seams if seam - 1 not in seams]  # the next would give the same grids
