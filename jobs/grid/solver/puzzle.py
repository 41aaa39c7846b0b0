"""The puzzle and its relatives as a covering problem: each forbidden set of cells needs a white."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from .board import DIRECTIONS

Shape = tuple[tuple[int, int], ...]
"""A shape's cells as (row, column), counted from 0."""
_MOVES: dict[str, Callable[[Array], Array]] = {
    "|": np.fliplr,
    "-": np.flipud,
    "\\": np.transpose,
    "q": np.rot90,
}
SYMMETRIES = {
    "none": [],
    "mirror": ["|"],
    "mirror2": ["|", "-"],
    "half_turn": ["|-"],
    "diagonal": ["\\"],
    "diagonal2": ["\\", "|-"],
    "quarter_turn": ["q"],
    "full": ["|", "\\"],
}
"""The moves that generate each symmetry."""


class Puzzle(NamedTuple):
    """A board, the shapes that may not be all black on it, and its boundary and symmetry."""

    rows: int
    cols: int
    shapes: tuple[Shape, ...]
    is_torus: bool = False
    symmetry: str = "none"


def lines(p: int, directions: tuple[tuple[int, int], ...] = DIRECTIONS) -> tuple[Shape, ...]:
    """Return a run of p cells in each direction, as shapes."""
    return tuple(_cornered(np.outer(np.arange(p), step)) for step in directions)


def orientations(shapes: list[Shape]) -> tuple[Shape, ...]:
    """Return every distinct rotation and reflection of the shapes."""
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    images = (np.array(own)[:, ::way] * each for own in shapes for way in (1, -1) for each in signs)
    return tuple(sorted(set(map(_cornered, images))))


def needs_a_square(symmetry: str) -> bool:
    """Return whether only a square board can have this symmetry."""
    return any(move in "\\q" for moves in SYMMETRIES[symmetry] for move in moves)


def orbits(puzzle: Puzzle) -> Array:
    """Return each cell's orbit: the number of the set of cells that must share its colour."""
    leaders = np.arange(puzzle.rows * puzzle.cols).reshape(puzzle.rows, puzzle.cols)
    for moves in SYMMETRIES[puzzle.symmetry] * 4:
        image = leaders
        for move in moves:
            image = _MOVES[move](image)
        leaders = np.minimum(leaders, image)
    return np.unique(leaders, return_inverse=True)[1].reshape(leaders.shape)


def forbidden_sets(puzzle: Puzzle) -> list[tuple[int, ...]]:
    """Return each set of orbits that may not be all black, once, in reading order."""
    placed = (cells for shape in puzzle.shapes for cells in placements(puzzle, shape))
    return sorted({tuple(sorted(set(cells))) for cells in placed})


def placements(puzzle: Puzzle, shape: Shape) -> list[list[int]]:
    """Return the orbits under a shape's cells, for each place where the shape fits."""
    height, width = (0, 0) if puzzle.is_torus else np.max(shape, axis=0)
    corners = np.indices((max(0, puzzle.rows - height), max(0, puzzle.cols - width)))
    y, x = corners.reshape(2, -1, 1) + np.array(shape).T[:, None]
    placed: list[list[int]] = orbits(puzzle)[y % puzzle.rows, x % puzzle.cols].tolist()
    return placed


def _cornered(cells: Array) -> Shape:
    return tuple(sorted(map(tuple, (cells - cells.min(axis=0)).tolist())))
