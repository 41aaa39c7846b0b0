"""The exact search row by row: depth-first branch and bound, under the strips' bound.

    # # . # #        The whites above, and the least that the strips say a row and all below it
    . # # # .        will cost, must fit the budget together. `children` gives just the rows
    ? ? ? ? ?        that do, in order. Each is tried in turn.

A prefix is a count and then some rows. `[3, a, b]` stands for the grids that start with row a and
then one of three rows: b, or either of the next two that the bound allows.

Branch and bound is from Land and Doig, "An automatic method of solving discrete programming
problems", Econometrica, 1960.
"""

from functools import partial

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import count_bits, kernel, signed

from .board import Board
from .next_rows import next_child, survey
from .search_result import NODES, Basket, Goal, Harvest, collect, is_spent, search_below
from .strips import SCALE, Bounds

_ALL = 1 << 62
_MOST_LISTED = 1 << 20
"""A row may have too many choices to walk through. Those after this many go in one prefix."""
ROOT = [np.array([_ALL], np.uint64)]


def search(board: Board, bounds: Bounds, goal: Goal, prefixes: list[Array]) -> Harvest:
    """Search row by row below each prefix, for grids within the goal's budget."""
    walks = np.empty((board.rows, bounds.rest.shape[1], 1 << bounds.width), np.int32)
    bounds.rest.flags.writeable = False  # as it arrives through Ray: one type, compiled once
    bounds.offsets.flags.writeable = False
    return search_below(board, goal, prefixes, partial(_descend, board, bounds, goal, walks))


@kernel
def _descend(
    board: Board, bounds: Bounds, goal: Goal, walks: Array, prefix: Array, basket: Basket
) -> list[Array]:
    """Search below a prefix, and return the prefixes left open."""
    given = len(prefix) - 1
    grid, whites_above = np.zeros(board.rows, np.uint64), np.zeros(board.rows + 1, np.int64)
    for row in range(given):
        grid[row] = prefix[row + 1]
        whites_above[row + 1] = whites_above[row] + count_bits(grid[row])
    top, choices_left = max(0, given - 1), np.full(board.rows, _ALL)
    if given:
        survey(board, bounds, grid, top, walks[top])
        choices_left[top] = signed(prefix[0]) - 1
    open_prefixes = [prefix for _ in range(0)]  # empty, with a type that Numba can see
    row, is_new, spent = given, True, False
    while row >= top:
        if row == board.rows:
            if whites_above[row] <= goal.budget:  # capped costs can let a dearer grid through
                collect(basket, board, grid)
            spent, row, is_new = is_spent(basket, goal), row - 1, False
            continue
        if is_new:
            survey(board, bounds, grid, row, walks[row])
            spent = row > given and is_spent(basket, goal)  # every task gets a row further
        slack = (goal.budget - whites_above[row]) * SCALE - bounds.offsets[row]
        grid[row], cost = next_child(walks[row], slack, grid[row], is_new)
        if cost < 0 or choices_left[row] == 0:
            row, is_new = row - 1, False
        elif spent:
            open_prefixes += _groups(walks[row], slack, grid, row, choices_left[row])
            row, is_new = row - 1, False
        else:
            basket.totals[NODES] += 1
            choices_left[row] -= 1
            whites_above[row + 1] = whites_above[row] + count_bits(grid[row])
            row, is_new = row + 1, True
    return open_prefixes


@kernel
def _groups(walks: Array, slack: int, grid: Array, row: int, choices: int) -> list[Array]:
    """Return prefixes for up to `choices` rows, from `grid[row]` on.

    They go in groups of 1, 1, 2, 4, 8..., so that few prefixes hold any number of them.
    """
    prefixes = []
    for listed in range(min(choices, _MOST_LISTED)):
        if listed & (listed - 1) == 0:
            prefixes.append(_prefix(min(max(listed, 1), choices - listed), grid, row))
        grid[row], cost = next_child(walks, slack, grid[row], False)
        if cost < 0:
            return prefixes
    if choices > _MOST_LISTED:
        prefixes.append(_prefix(choices - _MOST_LISTED, grid, row))
    return prefixes


@kernel
def _prefix(count: int, grid: Array, last_row: int) -> Array:
    prefix = np.empty(last_row + 2, np.uint64)
    prefix[0] = count
    for row in range(last_row + 1):
        prefix[row + 1] = grid[row]
    return prefix
