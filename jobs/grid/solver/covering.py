"""A puzzle as arrays for kernels: sets of cells, the whites that each needs, and symmetries.

Under `job.symmetry`, a cell here stands for its whole orbit.
"""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import kernel

from .puzzle import Puzzle, Shape, forbidden_sets, orbits, placements

_WIDEST_WINDOW = 4
"""A window's need is found by trying all of its grids."""
_MOST_SHIFTS = 1024
"""On a larger torus, the table of every cell's image under every shift would be too large."""


class Lists(NamedTuple):
    """Several lists in one array. List i is `items[starts[i] : starts[i + 1]]`."""

    starts: Array
    items: Array


class Covering(NamedTuple):
    """Sets of cells that each need some whites. A cell may stand in a set more than once."""

    sizes: Array
    """By cell: the whites that it counts for."""
    needs: Array
    cells_of: Lists
    sets_of: Lists


def lists_of(lists: Sequence[Sequence[int]] | Sequence[Array]) -> Lists:
    """Return lists of whole numbers in the form that kernels take."""
    items = np.array([*itertools.chain(*lists)], np.int64)
    return Lists(np.cumsum([0, *map(len, lists)]), items)


@kernel
def members(lists: Lists, index: int) -> Array:
    """Return one of the lists."""
    return lists.items[lists.starts[index] : lists.starts[index + 1]]


@lru_cache(maxsize=4)
def covering_of(puzzle: Puzzle, with_windows: bool = False) -> Covering:
    """Return the forbidden sets, which need a white each, and perhaps the windows too."""
    sizes, sets = np.bincount(orbits(puzzle).ravel()), forbidden_sets(puzzle)
    needs = [1] * len(sets)
    for window, need in windows(puzzle.shapes) if with_windows else ():
        placed = sorted({tuple(sorted(cells)) for cells in placements(puzzle, window)})
        sets += placed
        needs += [need] * len(placed)
    cells_of = lists_of(sets)
    owners = np.repeat(np.arange(len(sets)), np.diff(cells_of.starts))
    starts = np.cumsum([0, *np.bincount(cells_of.items, minlength=len(sizes))])
    sets_of = Lists(starts, owners[np.argsort(cells_of.items, kind="stable")])
    return Covering(sizes, np.array(needs, np.int64), cells_of, sets_of)


@lru_cache(maxsize=4)
def windows(shapes: tuple[Shape, ...]) -> list[tuple[Shape, int]]:
    """Return the small rectangles that need a larger share of whites than any smaller piece does.

    They add nothing to the puzzle, but tighten its linear relaxation. With no tromino allowed, a
    third of a white in each cell meets every shape, yet each 2 x 2 window needs two.
    """
    found, densest = [], Fraction(1, min(map(len, shapes)))
    sides = itertools.product(range(1, _WIDEST_WINDOW + 1), repeat=2)
    for area, alike in itertools.groupby(sorted(sides, key=np.prod), lambda own: own[0] * own[1]):
        needs = {own: _fewest_whites(Puzzle(own[0], own[1], shapes)) for own in alike}
        for (height, width), need in needs.items():
            if need > densest * area:
                found.append((tuple(itertools.product(range(height), range(width))), need))
        densest = max(densest, Fraction(max(needs.values()), area))
    return found


def _fewest_whites(window: Puzzle) -> int:
    grids = np.arange(1 << window.rows * window.cols, dtype=np.uint16)
    for cells in forbidden_sets(window):
        grids = grids[grids & sum(1 << cell for cell in cells) != 0]
    return int(np.unpackbits(grids.view(np.uint8)).reshape(-1, 16).sum(axis=1).min())


@lru_cache(maxsize=4)
def symmetries(puzzle: Puzzle) -> Array:
    """Return the turns, reflections and shifts that keep the puzzle, each as every cell's image."""
    numbers, sets = orbits(puzzle), set(forbidden_sets(puzzle))
    shifts = (
        [*np.ndindex(numbers.shape)]
        if puzzle.is_torus and numbers.size <= _MOST_SHIFTS
        else [(0, 0)]
    )
    turned = [np.rot90(side, turns) for side in (numbers, numbers.T) for turns in range(4)]
    found = set()
    for board in (own for own in turned if own.shape == numbers.shape):
        # A shift takes a torus's sets to its sets, so only the turn has to be tried on them.
        image = _images(numbers, board)
        if image and all(tuple(sorted(image[cell] for cell in own)) in sets for own in sets):
            found |= {_images(numbers, np.roll(board, shift, (0, 1))) for shift in shifts}
    return np.array(sorted(found - {()}), np.int64)


def _images(numbers: Array, moved: Array) -> tuple[int, ...]:
    """Return where a move of the board takes each orbit, or () if it would break one up."""
    image = np.zeros(numbers.max() + 1, np.int64)
    image[numbers] = moved
    return tuple(image.tolist()) if np.array_equal(image[numbers], moved) else ()
