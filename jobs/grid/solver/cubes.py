"""Cube-and-conquer for the general solvers: a part that one does not finish is split by prefix.

See Heule, Kullmann, Wieringa and Biere, "Cube and conquer: guiding CDCL SAT solvers by
lookaheads", HVC 2011.
"""

from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .covering import symmetries
from .puzzle import Puzzle, forbidden_sets, orbits

_CUBES = 16
"""A solver loses all that it has learnt at a split, so it splits many ways at once."""


class Prefix(NamedTuple):
    """A part of the search, or *cube*: the cells that are fixed white, and those fixed black."""

    white: tuple[int, ...] = ()
    black: tuple[int, ...] = ()


class Outcome(NamedTuple):
    """What a solver found below a prefix, and the prefixes into which the rest is split."""

    prefix: Prefix
    white: Array | None
    """A grid, if one has fewer whites than was asked."""
    upper: int
    lower: int
    """A lower bound for the grids below this prefix. It is at most `upper`."""
    children: list[Prefix]


def outcome_of(
    puzzle: Puzzle, prefix: Prefix, white: Array | None, upper: int, lower: int
) -> Outcome:
    """Return a solver's outcome, with its prefix split unless its bound meets the best grid."""
    upper = upper if white is None else int(white.sum())
    children, grids = split(puzzle, prefix) if lower < upper else ([], [])
    for grid in grids:
        if grid.sum() < upper:
            white, upper = grid, int(grid.sum())
    lower = min(lower, upper) if children else upper
    return Outcome(prefix, white, upper, lower, children if lower < upper else [])


def split(puzzle: Puzzle, prefix: Prefix) -> tuple[list[Prefix], list[Array]]:
    """Return longer prefixes and whole grids. Between them, they hold a best grid of the prefix."""
    sets, images = forbidden_sets(puzzle), symmetries(puzzle)
    grids, cubes = list[Array](), deque([prefix])
    while cubes and len(grids) + len(cubes) < _CUBES:
        cube = cubes.popleft()
        white, black = set(cube.white), set(cube.black)
        unmet = [set(cells) - black for cells in sets if white.isdisjoint(cells)]
        if not unmet:
            grids.append(np.isin(orbits(puzzle), cube.white))
        elif all(unmet):
            cubes.extend(_halves(cube, unmet, images))
    return list(cubes), grids


def _halves(cube: Prefix, unmet: list[set[int]], images: Array) -> Iterator[Prefix]:
    """Yield the cube with its most urgent cell white, and with that cell's whole orbit black."""
    forced = {cell for cells in unmet if len(cells) == 1 for cell in cells}
    if forced:
        yield Prefix(cube.white + tuple(sorted(forced)), cube.black)
        return
    urgency = Counter[int]()
    for cells in unmet:
        urgency.update(dict.fromkeys(cells, 1_000_000 // len(cells) ** 2))
    middle = images.shape[1] // 2
    cell = max(urgency, key=lambda cell: (urgency[cell], -abs(cell - middle), cell))
    kept = [own for own in images if all({*own[list(fixed)]} == {*fixed} for fixed in cube)]
    yield Prefix((*cube.white, cell), cube.black)
    yield Prefix(cube.white, cube.black + tuple(sorted({int(own[cell]) for own in kept})))
