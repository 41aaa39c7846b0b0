"""Finds a good grid for any puzzle, by swapping whites. It proves nothing.

This is row weighting local search (Gao, Yao, Weise and Li, 2015). Hold fewer whites than the best
grid has. Whiten a cell of an all-black set, and blacken the white that is missed least. A set grows
heavier each step that it stays all black, which drives the search out of dead ends.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.draws import branch
from triptych.sdk.kernels import inner_kernel, kernel

from .covering import Lists, covering_of, members
from .puzzle import Puzzle, orbits

_STEPS, _MOST_STARTS = 5000, 12
"""A start that has not found the best grid early seldom does, so there are several short ones."""
_WORK = 400_000_000
"""The most work, as steps times members of sets: about a fifth of a second."""


class State(NamedTuple):
    """The state of the local search: which cells are white, and each set's whites and weight."""

    sizes: Array
    """By cell: under a symmetry, one stands for its whole orbit."""
    sets_of: Lists
    white: Array
    flipped_at: Array
    whites_in: Array
    """By set, as are the weights."""
    weights: Array


def good_grid(puzzle: Puzzle, lower: int) -> Array:
    """Return the white cells of the best grid found. Stop early if it reaches `lower`."""
    sizes, needs, cells_of, sets_of = covering_of(puzzle)
    numbers = orbits(puzzle)
    best = np.ones(numbers.shape, bool)
    for start in range(min(_MOST_STARTS, _WORK // (_STEPS * (len(cells_of.items) + 1)))):
        white, never = np.zeros(len(sizes), bool), np.full(len(sizes), -2)
        state = State(sizes, sets_of, white, never, np.zeros_like(needs), np.ones_like(needs))
        best = min(best, _swap(state, cells_of, lower, start)[numbers], key=np.count_nonzero)
        if best.sum() <= lower:
            break
    return best


@kernel
def _swap(state: State, cells_of: Lists, lower: int, start: int) -> Array:
    best, fewest, whites = ~state.white, state.sizes.sum(), 0
    for step in range(_STEPS):
        unmet = np.flatnonzero(state.whites_in == 0)
        for each in unmet:
            state.weights[each] += 1
        if len(unmet):
            chosen = unmet[branch(np.uint64(start), step) % np.uint64(len(unmet))]
            whites += _flip(state, _best_flip(state, members(cells_of, chosen), step - 1), step)
        else:
            best, fewest = state.white.copy(), whites
            if fewest <= max(lower, 0):
                break
        while whites >= fewest:
            whites += _flip(state, _best_flip(state, np.flatnonzero(state.white), step), step)
    return best


@inner_kernel
def _best_flip(state: State, cells: Array, barred_step: int) -> int:
    """Return the one of these cells whose flip gains the most weight for its size.

    A tie goes to the cell left alone longest. One flipped at `barred_step` is a last resort.
    """
    chosen, most, sets_of, flipped_at = cells[0], -np.inf, state.sets_of, state.flipped_at
    for cell in cells:
        at_stake, weight = int(state.white[cell]), 0  # a set with no white, or with this one alone
        for each in sets_of.items[sets_of.starts[cell] : sets_of.starts[cell + 1]]:
            weight += state.weights[each] * (state.whites_in[each] == at_stake)
        gain = (-weight if at_stake else weight) / state.sizes[cell]
        is_better = gain > most or (gain == most and flipped_at[cell] < flipped_at[chosen])
        if is_better and flipped_at[cell] != barred_step:
            chosen, most = cell, gain
    return int(chosen)


@inner_kernel
def _flip(state: State, cell: int, step: int) -> int:
    """Flip a cell's colour, and return the change in whites."""
    change, sets_of = -1 if state.white[cell] else 1, state.sets_of
    state.white[cell], state.flipped_at[cell] = change > 0, step
    for each in sets_of.items[sets_of.starts[cell] : sets_of.starts[cell + 1]]:
        state.whites_in[each] += change
    return int(change * state.sizes[cell])
