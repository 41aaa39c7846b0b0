"""The board, and a grid on it: one uint64 a row, column 0 in the highest bit used, white = 1."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

MAX_SHORT_SIDE = 64
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


class Board(NamedTuple):
    """A board's size and its p. It is never wider than tall, so that a row fits a word."""

    rows: int
    cols: int
    p: int

    @classmethod
    def upright(cls, rows: int, cols: int, p: int) -> "Board":
        """Return the board of this size, turned if it is wider than tall."""
        return cls(max(rows, cols), min(rows, cols), p)


def to_masks(white: Array) -> Array:
    """Return an array of white cells as a grid of one uint64 a row."""
    places = np.arange(white.shape[1], dtype=np.uint64)[::-1]
    return np.asarray((white.astype(np.uint64) << places).sum(axis=1, dtype=np.uint64))


def upright_masks(white: Array) -> Array:
    """Return a grid's white cells as masks, with the grid turned to be no wider than tall."""
    return to_masks(white.T if white.shape[0] < white.shape[1] else white)


def to_cells(grid: Array, cols: int) -> Array:
    """Return a grid of one uint64 a row as an array that is True at the white cells."""
    return np.asarray((grid[:, None] >> np.arange(cols, dtype=np.uint64)[::-1]) & 1, dtype=bool)


def count_whites(grid: Array) -> int:
    """Return the number of white cells in one grid."""
    return int(whites_in(grid))


def whites_in(grids: Array) -> Array:
    """Return the number of white cells in each grid, whose rows lie along the last axis."""
    bits = np.unpackbits(np.ascontiguousarray(grids).view(np.uint8), axis=-1)
    return np.asarray(bits.sum(axis=-1))


def picture(grid: Array, rows: int, cols: int) -> str:
    """Return the grid as text, turned back to the shape that was asked for."""
    white = to_cells(grid, min(rows, cols))
    return drawn(white.T if rows < cols else white)


def drawn(white: Array) -> str:
    """Return white cells as text: `.` for white, `#` for black, and `/` between rows."""
    signs = np.where(white, np.uint8(ord(".")), np.uint8(ord("#")))
    return "/".join(row.tobytes().decode() for row in signs)
