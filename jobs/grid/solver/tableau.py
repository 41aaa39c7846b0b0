"""The linear relaxation of a part of the search, solved by the dual simplex method.

Each cell has a variable, its share of white. So has each set: its whites beyond its need. The
*basic* variables are written in terms of the others, which are 0:

    basic[i] = values[i] + the sum over j of entries[j, i] * nonbasic[j]

A pivot swaps one of each kind. The tableau is dense, since it is small and shrinks as cells are
fixed, and a dense pivot is all vector instructions. Nothing here has to be exact: the search only
takes prices from it, and proves its bounds in whole numbers.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel, kernel

from .covering import Covering, members

OPEN, MET, WHITE, BLACK = range(4)
"""A variable's state. A set is open or met, and a cell is open or fixed at a colour."""
_FEASIBLE, _LEAST_PIVOT, _COST_SLACK = 1e-6, 1e-5, 1e-7
_MOST_PIVOTS = 20
"""For each variable. It ends a solve that rounding errors have sent round in circles."""


class Tableau(NamedTuple):
    """A simplex tableau. Variables are numbered with the cells first, and then the sets."""

    entries: Array
    values: Array
    costs: Array
    """By nonbasic variable: what a unit of it adds to the whites. For a set, that is its price."""
    basic: Array
    nonbasic: Array
    whites: Array
    """One number: the whites that `values` add up to."""
    states: Array
    lacking: Array
    """By set: how many more whites it needs."""


def first_tableau(covering: Covering) -> Tableau:
    """Return the tableau of the all-black grid, with no cell fixed."""
    cells, sets = len(covering.sizes), len(covering.needs)
    entries = np.zeros((cells, sets))
    owners = np.repeat(np.arange(sets), np.diff(covering.cells_of.starts))
    np.add.at(entries, (covering.cells_of.items, owners), 1)
    # Equal costs make ties, on which the method stalls. Lower ones keep the prices valid.
    costs = covering.sizes - 1e-4 * np.random.default_rng(0).random(cells)
    numbers = cells + np.arange(sets), np.arange(cells)
    states = np.zeros(cells + sets, np.int8)
    return Tableau(
        entries, -1.0 * covering.needs, costs, *numbers, np.zeros(1), states, covering.needs.copy()
    )


@kernel
def trimmed(old: Tableau) -> Tableau:
    """Return a copy without the rows of met sets and the columns of fixed cells."""
    rows = np.flatnonzero(old.states[old.basic] != MET)
    columns = np.flatnonzero(old.states[old.nonbasic] < WHITE)
    entries = np.empty((len(columns), len(rows)))
    for j in range(len(columns)):
        source, target = old.entries[columns[j]], entries[j]
        for i in range(len(rows)):
            target[i] = source[np.uint64(rows[i])]
    return Tableau(
        entries,
        old.values[rows],
        old.costs[columns],
        old.basic[rows],
        old.nonbasic[columns],
        old.whites.copy(),
        old.states.copy(),
        old.lacking.copy(),
    )


@kernel
def whiten(tableau: Tableau, covering: Covering, cell: int) -> None:
    """Fix a cell as white. Its variable then stands for its share less 1, which must be 0."""
    tableau.states[cell] = WHITE
    for each in members(covering.sets_of, cell):
        tableau.lacking[each] -= 1
        if tableau.lacking[each] <= 0:
            tableau.states[len(covering.sizes) + each] = MET
    for i in range(len(tableau.basic)):
        tableau.values[i] -= tableau.basic[i] == cell
    for j in range(len(tableau.nonbasic)):
        if tableau.nonbasic[j] == cell:
            tableau.whites[0] += tableau.costs[j]
            for i in range(len(tableau.basic)):
                tableau.values[i] += tableau.entries[j, i]


@kernel
def solve(tableau: Tableau, enough: float) -> int:
    """Pivot until the relaxation is solved or needs over `enough` whites, and return the pivots."""
    columns, rows = tableau.entries.shape
    norms, row, column = np.ones(rows), np.empty(columns), np.empty(rows)
    for j in range(columns):
        entries = tableau.entries[j]
        for i in range(rows):
            norms[i] += entries[i] * entries[i]
    most: int = _MOST_PIVOTS * (rows + columns)
    for pivots in range(most):
        leaving = _leaving(tableau, norms) if tableau.whites[0] <= enough else -1
        entering = _entering(tableau, leaving, row) if leaving >= 0 else -1
        if entering < 0:
            return pivots
        _pivot(tableau, leaving, entering, row, column, norms)
    return most


@inner_kernel
def _leaving(tableau: Tableau, norms: Array) -> int:
    """Return the row that is furthest out of bounds for its length (steepest edge), or -1."""
    chosen, most = -1, 0.0
    for i in range(len(norms)):
        value, state = tableau.values[i], tableau.states[np.uint64(tableau.basic[i])]
        is_out = (value < -_FEASIBLE) | ((state >= WHITE) & (value > _FEASIBLE))
        square = value * value * (is_out & (state != MET))
        if square > most * norms[i]:
            chosen, most = i, square / norms[i]
    return chosen


@inner_kernel
def _entering(tableau: Tableau, leaving: int, row: Array) -> int:
    """Copy out the leaving row, and return the column that mends it most cheaply, or -1.

    Of those that are about as cheap, it takes the largest entry (Harris's ratio test).
    """
    sign, cheapest = 1.0 if tableau.values[leaving] < 0 else -1.0, np.inf
    for j in range(len(row)):
        is_free = tableau.states[np.uint64(tableau.nonbasic[j])] < WHITE
        row[j] = tableau.entries[j, leaving] * is_free
        if sign * row[j] > _LEAST_PIVOT:
            cheapest = min(cheapest, (tableau.costs[j] + _COST_SLACK) / (sign * row[j]))
    chosen, largest = -1, _LEAST_PIVOT
    for j in range(len(row)):
        entry = sign * row[j]
        if (entry > largest) & (tableau.costs[j] <= cheapest * entry):
            chosen, largest = j, entry
    return chosen


@inner_kernel
def _pivot(
    tableau: Tableau, leaving: int, entering: int, row: Array, column: Array, norms: Array
) -> None:
    """Swap a basic variable for a nonbasic one, and find the rows' new `norms` on the way."""
    values, costs, inverse = tableau.values, tableau.costs, 1 / row[entering]
    step, price, entries = values[leaving], costs[entering] * inverse, tableau.entries[entering]
    for i in range(len(column)):
        column[i] = entries[i] * inverse
        entries[i], norms[i] = 0, 1
    column[leaving], values[leaving] = inverse, 0
    for i in range(len(column)):
        values[i] -= step * column[i]
    for j in range(len(row)):
        costs[j] = max(0.0, costs[j] - price * row[j])
    tableau.whites[0] -= step * price
    costs[entering], row[entering] = price, -1
    tableau.basic[leaving], tableau.nonbasic[entering] = (
        tableau.nonbasic[entering],
        tableau.basic[leaving],
    )
    for j in range(len(row)):
        if tableau.states[np.uint64(tableau.nonbasic[j])] < WHITE:
            factor, entries = row[j], tableau.entries[j]
            entries[leaving] = 0
            for i in range(len(column)):
                entries[i] = entry = entries[i] - factor * column[i]
                norms[i] += entry * entry
