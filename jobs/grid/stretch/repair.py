"""Nudges a frame's prices so that each term of its bound meets its target.

Annealing leaves the bands' terms just short, and any shortfall grows without end. A linear
program finds the least nudges of the prices that lift each term to its target exactly.

It sees only the steps of nearly cheapest fillings. Each state on one has a potential, which no
step into it may undercut, and a chain is worth no more than its last potentials. A nudge can make
other fillings cheapest; the next repair then sees those too.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from triptych.sdk import Array

from ..solver.integer_program import quiet_highs
from .chains import Chain, Terms, chains_of, costs_of, near_steps, term_of
from .frame import Frame, Prices

_GRAIN = 60
"""Prices start as multiples of this, so that the fractions of a vertex come out whole."""
_PENALTY = 1000
"""For missing a target, against 1 for a nudge."""
_PRICE, _JOIN, _POTENTIAL, _WORTH, _SHORTFALL = (kind << 56 for kind in range(5))
"""Variables are known by a number with their kind on top."""


class Repair(NamedTuple):
    """The prices after a repair, and each chain's steps that the repairs have seen so far."""

    prices: Prices
    steps: dict[Chain, Array]


class _Program:
    def __init__(self) -> None:
        self.limits: list[Array] = []
        self.entries: list[tuple[Array, Array, Array]] = []
        self._count = 0

    def at_most(self, limits: Array, *terms: tuple[int, Array]) -> None:
        """Add a row for each limit, which the sum of the terms may not exceed.

        A term has a sign, and each row's variable or -1 for none.
        """
        for sign, variables in terms:
            rows = np.flatnonzero(variables >= 0)
            self.entries.append((self._count + rows, variables[rows], np.full(len(rows), sign)))
        self.limits.append(limits)
        self._count += len(limits)


def repair(
    frame: Frame, last: Repair, targets: Terms, margin: int, terms: tuple[int, ...]
) -> Repair:
    """Return the prices nudged by at most `margin`, to lift the bound towards `targets`.

    Only the chains of these `terms` are seen, and only prices that they touch are moved.
    """
    prices = Prices(*((own + _GRAIN // 2) // _GRAIN * _GRAIN for own in last.prices))
    program, steps, chains = _Program(), dict(last.steps), chains_of(frame)
    for number, chain in enumerate(chains):
        if term_of(frame, chain) in terms:
            costs = costs_of(frame, prices, chain)
            near = near_steps(frame.tables, costs, margin)
            steps[chain] = np.unique(np.concatenate([near, steps.get(chain, near)]), axis=0)
            _add_chain(program, frame, prices, chain, number, costs, steps[chain])
    for term in terms:
        own = [_WORTH + at for at, chain in enumerate(chains) if term_of(frame, chain) == term]
        parts = ((-1, np.array([variable])) for variable in (*own, _SHORTFALL + term))
        program.at_most(np.array([-targets[term]]), *parts)
    variables, values = _solve(program, margin)
    for kind, table in zip((_PRICE, _JOIN), prices, strict=True):
        is_own = variables >> 56 << 56 == kind
        table.ravel()[variables[is_own] - kind] += values[is_own].round().astype(np.int32)
    prices.across[:] = prices.across[:, frame.cuts]
    return Repair(prices, steps)


def _add_chain(
    program: _Program,
    frame: Frame,
    prices: Prices,
    chain: Chain,
    number: int,
    costs: Array,
    steps: Array,
) -> None:
    firsts = np.unique(steps[steps[:, 0] == 1, 1])
    row, before, state = np.concatenate([np.stack([0 * firsts, firsts, firsts], 1), steps]).T
    tables, (strip, part), is_past = frame.tables, chain, row == len(costs) - 1

    def potential(row: Array, state: Array) -> Array:
        return np.where(row < 0, -1, _POTENTIAL + (number << 32) + (row << 20) + state)

    def price(cut: int, overlaps: Array) -> Array:
        if not 0 <= cut < len(frame.cuts):
            return np.full(len(row), -1)
        _, cuts, count = prices.across.shape
        table = (frame.chains[part].start + row) * cuts + frame.cuts[cut]
        return np.where(is_past, -1, _PRICE + table * count + overlaps[state])

    join = _JOIN + strip * len(tables.left) + state
    program.at_most(
        costs[row, state],
        *((1, potential(row, state)), (-1, potential(row - 1, before))),
        *((-1, price(strip, tables.right)), (1, price(strip - 1, tables.left))),
        (-1, np.where((row == 0) & (part > 0), join, -1)),
        (1, np.where(is_past & (part < len(frame.chains) - 1), join, -1)),
    )
    ends = np.unique(potential(row, state)[is_past])
    program.at_most(0 * ends, (1, 0 * ends + _WORTH + number), (-1, ends))


def _solve(program: _Program, largest: int) -> tuple[Array, Array]:
    rows, names, signs = map(np.concatenate, zip(*program.entries, strict=True))
    variables, columns = np.unique(names, return_inverse=True)
    matrix, nudges = sparse.csc_array((signs, (rows, columns))), np.sum(variables < _POTENTIAL)
    matrix = sparse.hstack([matrix, -matrix[:, :nudges]], "csc")  # a nudge is a rise less a fall
    kinds = np.concatenate([variables, variables[:nudges]])
    is_nudge, is_shortfall = kinds < _POTENTIAL, kinds >= _SHORTFALL
    solver = quiet_highs()
    limits, none = np.concatenate(program.limits), np.zeros(0)
    solver.addRows(len(limits), np.full(len(limits), -np.inf), limits, 0, none, none, none)
    bounds = np.where(is_nudge | is_shortfall, 0, -np.inf), np.where(is_nudge, largest, np.inf)
    costs = is_nudge + _PENALTY * is_shortfall
    solver.addCols(
        len(kinds), costs, *bounds, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
    )
    solver.run()
    values = np.array(solver.getSolution().col_value)
    values[:nudges] -= values[len(variables) :]
    return variables, values[: len(variables)]
