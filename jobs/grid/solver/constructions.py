"""Bounds that need no search: disjoint runs from below, and lattices from above."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from triptych.sdk import Array

from .board import DIRECTIONS, Board, to_masks

Run = tuple[int, int, int, int]
"""A run of p cells: its first row and column, and its direction."""


def packing(board: Board) -> Array:
    """Return runs that share no cell, so that each needs a white of its own.

    Whole bands of runs leave a corner, which is filled plainly or as a pinwheel:

        a a a b
        d . . b
        d . . b
        d c c c
    """
    rows, cols, p = board
    r, s = rows % p, cols % p
    turns = cols >= p and (p - r) * (p - s) < r * s
    top, left = rows - r - p * turns, cols - s - p * turns
    runs = [*_down(0, 0, top, cols, p), *_across(top, 0, rows - top, left, p)]
    if turns:
        runs += [*_across(top, left, r, p, p), *_down(top, left + p, p, s, p)]
        runs += [*_across(top + p, left + s, r, p, p), *_down(top + r, left, p, s, p)]
    return np.array(runs, np.int16).reshape(-1, 4)


def blocks(board: Board) -> Array:
    """Return blocks of up to 2 x 2 that tile the board, as (row, col, height, width).

    For p = 2, each can hold only one black.
    """
    rows, cols, _ = board
    corners = itertools.product(range(0, rows, 2), range(0, cols, 2))
    return np.array([(y, x, min(2, rows - y), min(2, cols - x)) for y, x in corners], np.int16)


def construction(board: Board) -> Array:
    """Return the best grid among the lattices and the greedy fill."""
    return to_masks(min(best_lattice(board), _greedy(board), key=np.count_nonzero))


def best_lattice(board: Board) -> Array:
    """Return the white cells of the lattice with the fewest, or all cells if none fits."""
    return min(_lattices(board), key=np.count_nonzero, default=np.ones(board[:2], bool))


def lattice_period(p: int) -> int:
    """Return the largest number up to p that neither 2 nor 3 divides."""
    return max(m for m in range(1, p + 1) if math.gcd(m, 6) == 1)


def _across(top: int, left: int, height: int, width: int, p: int) -> list[Run]:
    return [(top + y, left + x, 0, 1) for y in range(height) for x in range(0, width, p)]


def _down(top: int, left: int, height: int, width: int, p: int) -> list[Run]:
    return [(top + y, left + x, 1, 0) for y in range(0, height, p) for x in range(width)]


def _lattices(board: Board) -> Iterator[Array]:
    """Yield, for each slope that suits, the lattice with the fewest whites.

    Its whites are where row + slope * col has one residue modulo m, which meets every line every m
    cells.
    """
    rows, cols, p = board
    m = lattice_period(min(p, rows))
    row, col = np.indices((rows, cols))
    for slope in range(min(m, cols + 2)):
        if all(math.gcd(down + slope * right, m) == 1 for down, right in DIRECTIONS):
            residues = (row + slope * col) % m
            yield residues == np.bincount(residues.ravel(), minlength=m).argmin()


def _greedy(board: Board) -> Array:
    """Whiten a cell only when it would complete a run."""
    rows, cols, p = board
    white = np.zeros((rows, cols), bool)
    run_lengths = np.zeros((3, cols + 2), int)
    for row in white:
        above = np.stack([run_lengths[0, 1:-1], run_lengths[1, :-2], run_lengths[2, 2:]])
        row[:] = (above == p - 1).any(axis=0)
        blacks = 0
        for x in range(cols):
            row[x] |= blacks == p - 1
            blacks = 0 if row[x] else blacks + 1
        run_lengths[:, 1:-1] = np.where(row, 0, above + 1)
    return white
