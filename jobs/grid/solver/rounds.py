"""The strip method's rounds: retune, prove a bound, and look for a grid that meets it."""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from . import row_search
from .beam import beam_search
from .board import Board, count_whites
from .known_bounds import Certificate
from .price_tuning import tune
from .search_result import Goal
from .strips import freeze, no_prices, shape, strips_of


class Effort(NamedTuple):
    """How hard one round works at tuning, at the beam search and at the exact search."""

    beta: float
    sweeps: int
    beam_width: int
    """0 for a round that only tightens the bound, as a best grid is known."""
    nodes: int


SCHEDULE = (
    Effort(20, 4, 200, 20_000),
    Effort(35, 4, 500, 50_000),
    Effort(55, 6, 1_000, 100_000),
    Effort(80, 6, 2_000, 200_000),
    Effort(110, 8, 4_000, 400_000),
    Effort(130, 12, 10_000, 1_000_000),
    Effort(150, 16, 20_000, 2_000_000),
    Effort(170, 24, 50_000, 2_000_000),
    Effort(190, 32, 100_000, 2_000_000),
)
"""Most boards close in the first five. A gap that outlasts them all goes to the full search."""
TIGHTENING_ROUNDS = 5
"""Played even with no gap, if a tighter bound would speed a count or complete a certificate."""


class Round(NamedTuple):
    """A round's result: the tuned prices, the bounds that they give, and the best grid found."""

    prices: Array
    root: int
    certified: int
    lower: int
    """The certified bound, or more if a short search ruled that out."""
    grid: Array | None


def play_round(board: Board, prices: Array | None, effort: Effort) -> Round:
    """Tune the prices, find a grid by beam search, and try a short search to close the gap."""
    prices = tune(board, no_prices(board) if prices is None else prices, effort.beta, effort.sweeps)
    bounds = freeze(board, prices)
    if not effort.beam_width:
        return Round(prices, bounds.root, bounds.whites(), bounds.whites(), None)
    grid, lower = beam_search(board, bounds, effort.beam_width), bounds.whites()
    while lower < count_whites(grid):
        found = row_search.search(
            board, bounds, Goal(lower, False, 1, effort.nodes), row_search.ROOT
        )
        if found.grids:
            grid = found.kept[0]
        elif found.open_prefixes:
            break
        else:
            lower += 1
    return Round(prices, bounds.root, bounds.whites(), lower, grid)


def certify(board: Board, prices: Array, bound: int) -> Certificate:
    """Return a certificate of the bound, with the roundest prices that still prove it.

    Rounder prices compress better.
    """
    for step in (64, 16, 4) if shape(board)[0] > 1 else ():
        rounded = ((prices + step // 2) // step * step).astype(np.int16)
        if freeze(board, rounded).whites() == bound:
            prices = rounded
            break
    width = strips_of(board.cols, board.p).width
    return Certificate("strips", bound, width, prices.astype("<i2").tobytes())
