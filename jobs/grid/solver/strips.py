"""Strips: every window of a few columns, each solved alone, add up to a lower bound.

    strip k      a b b b b .        A strip's state is its last p-1 rows. Neighbours see the same
    strip k+1    . b b b b c        overlap `b`, which has a price: one pays it, the other earns it.

On a real grid the prices cancel and the shares of each white add up to SCALE. So whatever the
prices, the strips' own optima add up to no more than SCALE times the fewest whites.

This is Lagrangian dual decomposition: see Komodakis, Paragios and Tziritas, "MRF optimization via
dual decomposition: message-passing revisited", ICCV 2007.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel
from triptych.sdk.threads import side_by_side

from .board import Board

SCALE = 2048
MAX_P = 4
ILLEGAL = 65535
_WIDTHS = {2: 6, 3: 7, 4: 5}
_NEVER = 1 << 40


class Strips(NamedTuple):
    """The tables that describe the strips of a board.

    A state holds its oldest row in the highest bits. Arrays are by state unless noted.
    """

    width: int
    left: Array
    """The overlap with the strip before: every column but the last."""
    right: Array
    forced: Array
    """The cells of the next row that would complete a run."""
    shares: Array
    """By strip and row: its part of the row's whites, or -1 for a row with a black run."""


class Bounds(NamedTuple):
    """The strips' least costs under fixed prices. `root` is their sum for the whole board."""

    width: int
    rest: Array
    """By row, strip and state: this row's cost and the best after it, less the least such."""
    offsets: Array
    """By row: what was taken off, over all strips."""
    root: int

    def whites(self) -> int:
        """Return the lower bound in whites: `root` over SCALE, rounded up."""
        return -(-self.root // SCALE)


def shape(board: Board) -> tuple[int, int, int]:
    """Return how many strips, states and overlaps there are."""
    width, height = min(_WIDTHS[board.p], board.cols), board.p - 1
    return board.cols - width + 1, 1 << width * height, 1 << (width - 1) * height


def memory_needed(board: Board) -> int:
    """Return the bytes at the peak of tuning: a float a state, and a few copies of the prices."""
    count, states, overlaps = shape(board)
    return board.rows * count * (8 * states + 20 * overlaps) + 200_000_000


def no_prices(board: Board) -> Array:
    """Return prices of zero, by row, pair of strips and overlap."""
    count, _, overlaps = shape(board)
    return np.zeros((board.rows, count - 1, overlaps), np.int16)


@cache
def strips_of(cols: int, p: int) -> Strips:
    """Return the tables for the strips of a board with this many columns."""
    count, states, _ = shape(Board(1, cols, p))
    width = cols - count + 1
    full, state = (1 << width) - 1, np.arange(states)
    left, right = np.zeros_like(state), np.zeros_like(state)
    down = down_left = down_right = np.full(states, full)
    for age in range(p - 1):
        row = state >> age * width & full
        left |= (row >> 1) << age * (width - 1)
        right |= (row & full >> 1) << age * (width - 1)
        black = ~row & full
        down, down_left, down_right = (
            down & black, down_left & black << age + 1, down_right & black >> age + 1
        )  # fmt: skip
    tables = np.array([left, right, down | down_left | down_right], np.uint16)
    return Strips(width, tables[0], tables[1], tables[2], _shares(cols, width, p))


def _shares(cols: int, width: int, p: int) -> Array:
    count = cols - width + 1
    white = np.arange(1 << width)[:, None] >> np.arange(width)[::-1] & 1
    share = np.zeros((count, width), np.int64)
    for col in range(cols):
        covering = range(max(0, col - width + 1), min(col, count - 1) + 1)
        for rank, strip in enumerate(covering):
            share[strip, col - strip] = (SCALE + rank) // len(covering)
    has_run = np.zeros(len(white), bool)
    for first in range(width - p + 1):
        has_run |= ~white[:, first : first + p].any(axis=1)
    return np.where(has_run, -1, share @ white.T)


def freeze(board: Board, prices: Array) -> Bounds:
    """Solve each strip exactly, from the last row up. No float enters the bound."""
    strips = strips_of(board.cols, board.p)
    rest = np.empty((board.rows, len(strips.shares), len(strips.left)), np.uint16)
    offsets = np.zeros((len(strips.shares), board.rows), np.int64)
    optima = side_by_side(
        partial(_solve, strips, prices, strip, rest, own) for strip, own in enumerate(offsets)
    )
    return Bounds(strips.width, rest, offsets.sum(axis=0), sum(optima))


@kernel
def _solve(strips: Strips, prices: Array, strip: int, rest: Array, offsets: Array) -> int:
    states, rows_of_width = len(strips.left), 1 << strips.width
    best, after = np.zeros(states, np.int64), np.zeros(states, np.int64)
    for row in range(len(rest) - 1, -1, -1):
        best, after = after, best
        least = _NEVER
        for state in range(states):
            share = strips.shares[strip, state & (rows_of_width - 1)]
            cost = share + after[(state << strips.width) & (states - 1) | strips.forced[state]]
            if strip < prices.shape[1]:
                cost += prices[row, strip, strips.right[state]]
            if strip > 0:
                cost -= prices[row, strip - 1, strips.left[state]]
            best[state] = cost if share >= 0 else _NEVER
            least = min(least, best[state])
        offsets[row] += least
        for state in range(states):
            excess = min(best[state] - least, ILLEGAL - 1)
            rest[row, strip, state] = ILLEGAL if best[state] == _NEVER else excess
        _least_over_supersets(best, strips.width)
    return int(best[states - rows_of_width])


@kernel
def _least_over_supersets(values: Array, bits: int) -> None:
    """Replace each entry by the least of those with the same or more of its low bits set."""
    for bit in range(bits):
        step = np.uint64(1 << bit)
        for index in range(np.uint64(len(values))):
            values[index] = min(values[index], values[index | step])
