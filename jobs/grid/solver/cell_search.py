"""The search white by white, for any p: the Russian doll, and the 1999 method.

    # # . # #        p = 3, and `o` is the last white placed. The earliest deadline is at `1`,
    # o 3 2 1        where the row would complete a run. So the next white is there or before
    ? ? ? ? ?        it, and the places are tried in the order shown.

A place is tried only if the whites left can pay the floor of the cells after it. The 1999 method
counts whole rows for its floors. The doll solves every suffix of the board exactly, shortest first,
and those optima are its floors: see Verfaillie, Lemaître and Schiex, "Russian doll search for
solving constraint optimization problems", AAAI 1996.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .board import Board
from .deadlines import Lines, blacken, find_crowding, lines_from, relieves_crowding, whiten
from .search_result import NODES, Basket, Goal, Harvest, collect, is_spent, search_below

ROOT = [np.zeros(0, np.int32)]


class Suffix(NamedTuple):
    """The part of a board to fill."""

    start: int
    """The cells before this one count as white, for free."""
    first_white: int
    """The earliest cell that may be whitened."""
    floors: Array
    looks_ahead: bool
    """Whether to prune by `find_crowding` too."""


def search(board: Board, suffix: Suffix, goal: Goal, prefixes: list[Array]) -> Harvest:
    """Search below each prefix, which lists the first whites of a grid."""
    lines = lines_from(board, suffix.start)
    return search_below(board, goal, prefixes, partial(_descend, board, suffix, lines, goal))


@kernel
def _descend(
    board: Board, suffix: Suffix, lines: Lines, goal: Goal, prefix: Array, basket: Basket
) -> list[Array]:
    """Search below a prefix, leave `lines` as they were, and return the prefixes left open."""
    cells, given = board.rows * board.cols, len(prefix)
    whites = np.zeros(goal.budget + 2, np.int32)
    undo = np.zeros((goal.budget + 2, 4), np.uint32)
    crowded_at = np.full((goal.budget + 2, 4), cells, np.uint32)
    grid = np.zeros(board.rows, np.uint64)
    open_prefixes = [prefix for _ in range(0)]  # empty, with a type that Numba can see
    for depth in range(given):
        whites[depth] = prefix[depth]
        whiten(lines, prefix[depth], undo, depth)
    depth, is_new, spent = given, True, False
    while depth >= given:
        earliest = whites[depth - 1] + 1 if depth else suffix.first_white
        spare = goal.budget - depth - 1
        if is_new:  # start at the earliest deadline
            basket.totals[NODES] += 1
            cell = earliest if depth else suffix.start
            while cell < cells and not lines.due_at[cell]:
                cell += 1
            if cell == cells:  # no line is due, so the rest can be black
                _draw(board, whites, depth, grid)
                collect(basket, board, grid)
                cell = -1
            elif suffix.looks_ahead and suffix.floors[cell + 1] <= spare:
                find_crowding(board, suffix.floors, lines, cell, spare, crowded_at[depth])
            spent = depth > given and is_spent(basket, goal)  # every task gets a white further
        else:  # back from below: carry on before the place just tried
            blacken(lines, whites[depth], undo, depth)
            cell = whites[depth] - 1
        is_new = False
        while cell >= earliest and suffix.floors[cell + 1] <= spare:
            if relieves_crowding(lines, cell, crowded_at[depth]):
                whites[depth] = cell
                if not spent:
                    whiten(lines, cell, undo, depth)
                    is_new = True
                    break
                open_prefixes.append(whites[: depth + 1].copy())
            cell -= 1
        depth += 1 if is_new else -1
    for depth in range(given - 1, -1, -1):
        blacken(lines, whites[depth], undo, depth)
    return open_prefixes


@inner_kernel
def _draw(board: Board, whites: Array, count: int, grid: Array) -> None:
    grid[:] = 0
    for index in range(count):
        row, col = divmod(whites[index], board.cols)
        grid[row] |= np.uint64(1) << np.uint64(board.cols - 1 - col)
