"""What is known about a board: its best grid, its lower bound, and the evidence for the bound."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .board import Board, count_whites, upright_masks
from .constructions import blocks, construction, packing
from .puzzle import Puzzle, forbidden_sets, orbits


class Certificate(NamedTuple):
    """The evidence for a lower bound, as it is stored for a checker to read."""

    kind: str
    certified_bound: int
    strip_width: int | None
    data: bytes


@dataclass
class Standing:
    """A board's best grid so far, its lower bound, and a certificate that may prove less."""

    grid: Array
    lower: int
    certificate: Certificate

    @property
    def upper(self) -> int:
        """Return the number of whites in the best grid."""
        return count_whites(self.grid)

    @property
    def is_proved(self) -> bool:
        """Return whether the best grid meets the lower bound."""
        return self.lower >= self.upper

    def improve(self, grid: Array | None = None, lower: int = 0) -> None:
        """Take the grid if it has fewer whites, and the lower bound if it is higher."""
        if grid is not None and count_whites(grid) < self.upper:
            self.grid = grid
        self.lower = max(self.lower, lower)


def construct(board: Board) -> Standing:
    """Return what is known without a search: a constructed grid, and disjoint pieces."""
    certificate = disjoint_pieces(board)
    return Standing(construction(board), certificate.certified_bound, certificate)


def construct_relative(puzzle: Puzzle) -> Standing:
    """Return a relative's greedy grid, and a lower bound from prices on its forbidden sets.

    Each set in turn takes the highest price that its cells can still pay. A cell pays at most the
    whites that it counts for, so every grid has at least the sum of the prices.

    A relative has no certificate. Its forbidden shapes are kept in that place, for `verify`.
    """
    numbers = orbits(puzzle)
    left, whites, lower = np.bincount(numbers.ravel()).tolist(), set[int](), 0
    for cells in forbidden_sets(puzzle):
        if whites.isdisjoint(cells):
            whites.add(cells[-1])
        lower += (price := min(left[cell] for cell in cells))
        for cell in cells if price else ():
            left[cell] -= price
    shapes = Certificate("none", 0, None, json.dumps(puzzle.shapes).encode())
    return Standing(upright_masks(np.isin(numbers, [*whites])), lower, shapes)


def disjoint_pieces(board: Board) -> Certificate:
    """Return a certificate of pieces that share no cell: blocks for p = 2, or else runs."""
    kind, pieces = ("blocks", blocks(board)) if board.p == 2 else ("packing", packing(board))
    bound = board.rows * board.cols - len(pieces) if board.p == 2 else len(pieces)
    return Certificate(kind, bound, None, pieces.astype("<i2").tobytes())
