"""What a search task brings back, whichever method it follows.

A task searches below some prefixes until it is *spent*, then hands back the choices that it has
not tried, as prefixes for new tasks. They stay in order, so the grids do too.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel

from .board import Board
from .symmetry import leads_its_class

_GRIDS_A_TASK = 1 << 14
_BATCHES = _ALONE = 4
GRIDS, CLASSES, NODES = range(3)


class Goal(NamedTuple):
    """What a search task looks for, how many grids it keeps, and how long it may go on."""

    budget: int
    """The most whites that a grid may have."""
    count_all: bool
    """Whether to count every grid. Otherwise the search ends at the first."""
    keep: int
    allowance: int
    """After this many nodes a task stops descending, and hands back its open prefixes."""


class Basket(NamedTuple):
    """The arrays that a kernel fills: the grids kept, and totals of grids, classes and nodes."""

    kept: Array
    totals: Array

    @classmethod
    def empty(cls, board: Board, goal: Goal) -> "Basket":
        """Return an empty basket, with room for the grids that one task may keep."""
        room = min(goal.keep, _GRIDS_A_TASK) if goal.count_all else 1
        return cls(np.zeros((room, board.rows), np.uint64), np.zeros(3, np.int64))


class Harvest(NamedTuple):
    """A search task's result: its counts, its first grids, and the prefixes left to search."""

    grids: int
    classes: int
    kept: Array
    """The first grids found, black before white in reading order."""
    open_prefixes: list[Array]


def batches_of(prefixes: list[Array]) -> Iterator[list[Array]]:
    """Yield open prefixes in order, in a batch for each new task.

    The last prefixes are the shortest and hold most of the work, so they go alone.
    """
    rest = prefixes[:-_ALONE]
    size = max(1, -(-len(rest) // _BATCHES))
    yield from (rest[start : start + size] for start in range(0, len(rest), size))
    yield from ([prefix] for prefix in prefixes[-_ALONE:])


def search_below(
    board: Board, goal: Goal, prefixes: list[Array], descend: Callable[[Array, Basket], list[Array]]
) -> Harvest:
    """Search below each prefix in turn until the task is spent, and return its harvest.

    `descend` searches below one prefix, and returns what it leaves open.
    """
    basket, open_prefixes = Basket.empty(board, goal), []
    for prefix in prefixes:
        open_prefixes += [prefix] if is_spent(basket, goal) else descend(prefix, basket)
    grids, classes = int(basket.totals[GRIDS]), int(basket.totals[CLASSES])
    is_over = grids and not goal.count_all
    return Harvest(grids, classes, basket.kept[:grids].copy(), [] if is_over else open_prefixes)


@inner_kernel
def collect(basket: Basket, board: Board, grid: Array) -> None:
    """Count a grid, and its class if it is the first of it. Keep the grid if there is room."""
    if basket.totals[GRIDS] < len(basket.kept):
        for row in range(board.rows):
            basket.kept[basket.totals[GRIDS], row] = grid[row]
    basket.totals[GRIDS] += 1
    basket.totals[CLASSES] += leads_its_class(board, grid)


@inner_kernel
def is_spent(basket: Basket, goal: Goal) -> bool:
    """Return whether the task should hand back the rest: its basket is full or nodes used up."""
    room, grids = len(basket.kept), basket.totals[GRIDS]
    is_full = grids >= room and (room < goal.keep or not goal.count_all)
    return bool(is_full or basket.totals[NODES] >= goal.allowance)
