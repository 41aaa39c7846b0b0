"""The exact search row by row, under the strips' bound.

A prefix is a flag and then its rows. With the flag at 0 it stands for the grids that start with
those rows; at 1, for those that differ in the last row, by a later one.
"""

import numpy as np

from ..base.arrays import Array
from ..base.compiled import count_bits, kernel
from .board import Board
from .children import next_child, survey
from .harvest import NODES, Basket, Goal, Harvest, collect, is_spent
from .strips import SCALE, Bounds

ROOT = [np.zeros(1, np.uint64)]
_SIBLINGS = 16
"""Handed back one by one from each row; one more prefix stands for all the others."""


def search(board: Board, bounds: Bounds, goal: Goal, prefixes: list[Array]) -> Harvest:
    basket, handed_back = Basket.empty(board, goal), []
    walks = np.empty((board.rows, bounds.rest.shape[1], 1 << bounds.width), np.int32)
    bounds.rest.flags.writeable = False  # as it arrives through Ray: one type, compiled once
    bounds.offsets.flags.writeable = False
    for prefix in prefixes:
        if is_spent(basket, goal):
            handed_back.append(prefix)
        else:
            handed_back += _descend(board, bounds, goal, prefix, walks, basket)
    return Harvest.of(basket, goal, handed_back)


@kernel
def _descend(
    board: Board, bounds: Bounds, goal: Goal, prefix: Array, walks: Array, basket: Basket
) -> list[Array]:
    grid, whites = np.zeros(board.rows, np.uint64), np.zeros(board.rows + 1, np.int64)
    for row in range(len(prefix) - 1):
        grid[row] = prefix[row + 1]
        whites[row + 1] = whites[row] + count_bits(grid[row])
    is_first = prefix[0] == 0
    top = row = len(prefix) - (1 if is_first else 2)
    handed_back = [prefix for _ in range(0)]
    if not is_first:
        survey(board, bounds, grid, row, walks[row])
    spent, siblings = False, 0
    while row >= top:
        if row == board.rows:
            if whites[row] <= goal.budget:
                collect(basket, board, grid)
            spent, row, is_first = is_spent(basket, goal), row - 1, False
            continue
        if is_first:
            survey(board, bounds, grid, row, walks[row])
            spent = row > top and is_spent(basket, goal)
        slack = (goal.budget - whites[row]) * SCALE - bounds.offsets[row]
        grid[row], cost = next_child(walks[row], slack, grid[row], is_first)
        is_first = False
        if cost >= 0 and not spent:
            basket.totals[NODES] += 1
            whites[row + 1] = whites[row] + count_bits(grid[row])
            row, is_first = row + 1, True
            continue
        if cost >= 0:
            handed_back.append(_prefix(0, grid, row))
            siblings += 1
            if siblings < _SIBLINGS:
                continue
            handed_back.append(_prefix(1, grid, row))
        row, siblings = row - 1, 0
    return handed_back


@kernel
def _prefix(flag: int, grid: Array, last_row: int) -> Array:
    prefix = np.empty(last_row + 2, np.uint64)
    prefix[0] = flag
    for row in range(last_row + 1):
        prefix[row + 1] = grid[row]
    return prefix
