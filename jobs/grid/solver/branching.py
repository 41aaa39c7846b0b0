"""Branch and bound on the linear relaxation, for any puzzle, with bounds in whole numbers.

A node picks a cell. Either that cell is white, or it is black and so are its images under the
symmetries that keep every white so far: see Ostrowski, Linderoth, Rossi and Smriglio, "Orbital
branching", Mathematical Programming, 2011.

A prefix lists such choices: `cell` for white and `~cell` for black. A task searches below its
prefixes for a counted amount of work, and then hands back those that are still open.

The relaxation only suggests a price for each set. Whatever the prices, a grid has at least the
price of all needs, plus each white's size less the prices of its sets. That sum is the bound.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .covering import Covering, Lists, covering_of, lists_of, members, symmetries
from .puzzle import Puzzle, orbits
from .tableau import BLACK, OPEN, WHITE, Tableau, first_tableau, solve, trimmed, whiten

ROOT = [np.zeros(0, np.int64)]
WORK_A_SECOND = 4_000_000_000
"""Roughly a second's work, counted in entries of the tableau that are rewritten."""
MOST_ENTRIES = 2_000_000
"""The largest tableau. Beyond it, a sparse solver is better."""
_WORK_A_TASK = WORK_A_SECOND * 3 // 10
_WORK_AT_THE_ROOT = WORK_A_SECOND // 20
"""The root is split soon, as every other worker waits for it."""
_PIVOTS_A_NODE = 8
"""A node's own work, beside its pivots, is about that of this many more."""
_TASK_OVER_START = 5
"""A task works at least this many times as long as it took to reach its prefixes."""
_UNIT, _HIGHEST_PRICE = 1 << 20, 1000.0
_NOTHING_UNMET, _DEAD_END = -1, -2


class Goal(NamedTuple):
    """The whites that a task looks for, and how long it may go on."""

    floor: int
    """No grid has fewer whites, so one with this many ends the search."""
    budget: int
    """The most whites that a grid may have. Each grid that is found lowers it."""
    nodes: int


class Outcome(NamedTuple):
    """A task's result: its best grid, and the prefixes that it left open."""

    white: Array | None
    work: int
    open_prefixes: list[Array]


class Node(NamedTuple):
    """A part of the search: its prefix, its relaxation, and which symmetries it still has."""

    prefix: Array
    tableau: Tableau
    is_kept: Array


def entries_of(puzzle: Puzzle) -> int:
    """Return the size of the puzzle's tableau."""
    covering = covering_of(puzzle, with_windows=True)
    return len(covering.sizes) * len(covering.needs)


def relaxed_bound(puzzle: Puzzle) -> int:
    """Return the lower bound that the relaxation gives with no search."""
    bound, _ = _bound(covering_of(puzzle, with_windows=True), _root(puzzle).tableau)
    return -(-bound // _UNIT)


def search(puzzle: Puzzle, goal: Goal, prefixes: list[Array]) -> Outcome:
    """Search below each prefix in turn. They must be in the order in which a task left them."""
    covering, images, root = (
        covering_of(puzzle, with_windows=True),
        symmetries(puzzle),
        _root(puzzle),
    )
    states, work, left = _search(covering, images, goal, root, lists_of(prefixes))
    white = (states == WHITE)[orbits(puzzle)] if len(states) else None
    return Outcome(white, work, left)


@lru_cache(maxsize=2)
def _root(puzzle: Puzzle) -> Node:
    tableau = first_tableau(covering_of(puzzle, with_windows=True))
    solve(tableau, np.inf)
    return Node(ROOT[0], tableau, np.ones(len(symmetries(puzzle)), bool))


@kernel
def _search(
    covering: Covering, images: Array, goal: Goal, root: Node, prefixes: Lists
) -> tuple[Array, int, list[Array]]:
    """Return the best grid's states or none, the work done, and the open prefixes."""
    stack, work = _reach(covering, images, root, prefixes)
    usual = _WORK_A_TASK if len(prefixes.items) else _WORK_AT_THE_ROOT
    allowance, nodes = max(usual, _TASK_OVER_START * work), 0
    best, budget = root.tableau.states[:0], goal.budget
    while stack and nodes < goal.nodes and work < allowance:
        node, nodes = stack.pop(), nodes + 1
        tableau = node.tableau
        work += (solve(tableau, budget + 1e-3) + _PIVOTS_A_NODE) * tableau.entries.size
        bound, extras = _bound(covering, tableau)
        whites = _blacken_dear_cells(covering, tableau, budget * _UNIT - bound, extras)
        if bound > budget * _UNIT or whites > budget:
            continue
        cell = _branching_cell(covering, tableau)
        if cell == _NOTHING_UNMET:
            best, budget = tableau.states[: len(covering.sizes)], whites - 1
            if whites <= goal.floor:
                stack.clear()
        elif cell != _DEAD_END:
            for choice in (~cell, cell):
                stack.append(_below(covering, images, node, np.full(1, choice)))
    return best, work, [node.prefix for node in stack[::-1]]


@kernel
def _reach(
    covering: Covering, images: Array, root: Node, prefixes: Lists
) -> tuple[list[Node], int]:
    """Return the prefixes' nodes, last first, and the work that this took.

    All branch off one path, so each starts from the relaxation of the one before.
    """
    stack, path, work = [root for _ in range(0)], root, 0
    for index in range(len(prefixes.starts) - 2, -1, -1):
        prefix = members(prefixes, index)
        if len(prefix) > len(path.prefix) + 1:
            path = _below(covering, images, path, prefix[len(path.prefix) : -1])
            work += solve(path.tableau, np.inf) * path.tableau.entries.size
        stack.append(_below(covering, images, path, prefix[len(path.prefix) :]))
    return stack, work


@kernel
def _below(covering: Covering, images: Array, node: Node, choices: Array) -> Node:
    """Return the node that some more choices lead to."""
    old, is_kept = node.tableau, node.is_kept.copy()
    tableau = Tableau(
        old.entries,
        old.values.copy(),
        old.costs,
        old.basic,
        old.nonbasic,
        old.whites.copy(),
        old.states.copy(),
        old.lacking.copy(),
    )
    for choice in choices:
        if choice >= 0:
            whiten(tableau, covering, choice)
        for index in np.flatnonzero(is_kept):
            if choice >= 0:
                is_kept[index] = images[index, choice] == choice
            else:
                tableau.states[images[index, ~choice]] = BLACK
    return Node(np.concatenate((node.prefix, choices)), trimmed(tableau), is_kept)


@kernel
def _bound(covering: Covering, tableau: Tableau) -> tuple[int, Array]:
    """Return the least whites below a node, and what each cell would add if white, in _UNITs."""
    extras, bound = covering.sizes * _UNIT, 0
    for j in range(len(tableau.nonbasic)):
        each = tableau.nonbasic[j] - len(extras)
        if each >= 0 and 0 < tableau.costs[j] < _HIGHEST_PRICE:
            price = int(tableau.costs[j] * _UNIT)
            bound += price * covering.needs[each]
            for cell in members(covering.cells_of, each):
                extras[cell] -= price
    for cell in range(len(extras)):
        if tableau.states[cell] == WHITE or (tableau.states[cell] == OPEN and extras[cell] < 0):
            bound += extras[cell]
    return bound, extras


@inner_kernel
def _blacken_dear_cells(covering: Covering, tableau: Tableau, spare: int, extras: Array) -> int:
    """Fix as black each open cell that would add more than is spare. Return the fixed whites."""
    whites = 0
    for cell in range(len(extras)):
        whites += covering.sizes[cell] * (tableau.states[cell] == WHITE)
        if tableau.states[cell] == OPEN and extras[cell] > spare:
            tableau.states[cell] = BLACK
    return whites


@kernel
def _branching_cell(covering: Covering, tableau: Tableau) -> int:
    """Return the cell to branch on: a grey one, in many unmet sets that have few cells left."""
    cells = len(covering.sizes)
    urgency, shares = np.zeros(cells), np.zeros(cells)
    for each in range(len(covering.needs)):
        if tableau.lacking[each] > 0:
            left = 0
            for cell in members(covering.cells_of, each):
                left += tableau.states[cell] == OPEN
            if left < tableau.lacking[each]:
                return _DEAD_END
            for cell in members(covering.cells_of, each):
                urgency[cell] += 1 / (left * left)
    for i in range(len(tableau.basic)):
        if tableau.basic[i] < cells and tableau.values[i] > 0:
            shares[tableau.basic[i]] = min(tableau.values[i], 1.0)
    chosen, most = _NOTHING_UNMET, -1.0
    for cell in range(cells):
        score = shares[cell] * ((1 - shares[cell]) * urgency[cell] * urgency[cell] + 1e-9)
        if tableau.states[cell] == OPEN and urgency[cell] > 0 and score > most:
            chosen, most = cell, score
    return chosen
