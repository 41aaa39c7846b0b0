"""The task that solves one small board whole, as `job=grid` would in several."""

from typing import NamedTuple

from triptych.sdk import Array

from ..solver import rounds, row_search, strips
from ..solver.board import Board, to_cells
from ..solver.known_bounds import Standing, construct
from ..solver.search_result import Goal

_GRIDS, _NODES = 300, 300_000


class Solved(NamedTuple):
    """A small board's bounds and certificate, and some of its best grids."""

    standing: Standing
    grids: list[Array]
    """Some of the best grids, as white cells."""


def solve_small(board: Board) -> Solved:
    """Play rounds on a board until it is proved or they run out, and collect its best grids."""
    standing, last = construct(board), None
    for effort in rounds.SCHEDULE:
        if standing.is_proved:
            break
        last = rounds.play_round(board, last and last.prices, effort)
        standing.improve(last.grid, last.lower)
    grids = [standing.grid]
    if last:
        bounds = strips.freeze(board, last.prices)
        goal = Goal(standing.upper, True, _GRIDS, _NODES)
        grids += list(row_search.search(board, bounds, goal, row_search.ROOT).kept)
        if last.certified > standing.certificate.certified_bound:
            standing.certificate = rounds.certify(board, last.prices, last.certified)
    return Solved(standing, [to_cells(grid, board.cols) for grid in grids])
