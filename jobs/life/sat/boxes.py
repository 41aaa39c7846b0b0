"""Where a figure is sought: a box with a symmetry, and the ladder of them from small to large."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from triptych.sdk import Array

from ..automaton.symmetry import cube_symmetries_of, generated

Triple = tuple[int, ...]
MOST_SIDE = 32
SYMMETRIES = {
    "none": "xyz",
    "mirror": "Xyz",
    "mirror2": "Xyz xYz",
    "mirror3": "Xyz xYz xyZ",
    "half_turn": "XYz",
    "quarter_turn": "Yxz",
    "inversion": "XYZ",
    "diagonal": "yxz",
    "triangle": "yzx yxz",
    "square": "Xyz yxz",
    "antiprism": "yzx yxz XYZ",
    "prism": "Xyz yxz xyZ",
    "tetrahedron": "yzx yxz XYz",
    "pyrite": "yzx Xyz",
    "rotations": "yzx Yxz",
    "cube": "yzx yxz Xyz",
}
"""Each symmetry's generators: where they take x, y and z, with a capital for a change of sign."""


class Motion(NamedTuple):
    """The motion sought: the same cells come back after `period` steps, moved by `shift`."""

    period: int = 1
    shift: Triple = (0, 0, 0)
    neighbourhood: str = ""

    def offset(self, phase: int) -> Array:
        """Return how far the box has followed the figure after `phase` steps, by axis."""
        return np.asarray(np.array(self.shift) * phase // self.period)


class Box(NamedTuple):
    """A box in which a figure is sought, with the symmetry that the figure must have."""

    sides: Triple
    symmetry: str
    turn: int = 0
    """Which of the symmetry's orientations."""

    def __str__(self) -> str:
        return f"{'x'.join(map(str, self.sides))} {self.symmetry}".removesuffix(" none")

    @property
    def group(self) -> Array:
        """Return the symmetry's matrices, in this box's orientation."""
        return _orientations(self.symmetry)[self.turn]

    def leaders(self, cells: Array) -> Array:
        """Return, for each cell, the first of its images about the box's centre."""
        doubled = 2 * cells - np.array(self.sides) + 1
        images = (doubled @ self.group + np.array(self.sides) - 1) // 2
        first = (images @ np.array([1 << 20, 1 << 10, 1])).argmin(0)
        return np.asarray(images[first, np.arange(len(cells))])

    @property
    def freedom(self) -> int:
        """Return how many cells can be chosen in one phase. The others are their images."""
        return _freedom(self)


@cache
def _freedom(box: Box) -> int:
    cells = np.argwhere(np.ones(box.sides))
    return int((box.leaders(cells) == cells).all(1).sum())


def boxes_of(sides: Triple, symmetry: str, motion: Motion) -> list[Box]:
    """Return a box for each different way in which the symmetry fits the sides and the motion."""
    every = cube_symmetries_of(motion.neighbourhood)
    fitting = every[(sides @ np.abs(every) == sides).all(1)]
    fitting = fitting[(motion.shift @ fitting == motion.shift).all(1)]
    found, seen = [], set[frozenset[bytes]]()
    for turn, group in enumerate(_orientations(symmetry)):
        if _members(group) <= _members(fitting) and _members(group) not in seen:
            seen |= {_members(matrix.T @ group @ matrix) for matrix in fitting}
            found.append(Box(sides, symmetry, turn))
    return found


def ladder(symmetries: Iterable[str], motion: Motion, most_freedom: int) -> list[Box]:
    """Return each symmetry's cubes from side 3 up, with at most `most_freedom` free cells."""

    def rungs(symmetry: str) -> Iterator[Box]:
        cubes = (boxes_of((side,) * 3, symmetry, motion) for side in range(3, MOST_SIDE + 1))
        boxes = itertools.chain.from_iterable(cubes)
        return itertools.takewhile(lambda box: box.freedom <= most_freedom, boxes)

    return [box for name in symmetries for box in rungs(name)]


@cache
def _orientations(symmetry: str) -> list[Array]:
    group = generated(*SYMMETRIES[symmetry].split())
    turned = (matrix.T @ group @ matrix for matrix in cube_symmetries_of(""))
    return list({_members(each): each for each in turned}.values())


def _members(group: Array) -> frozenset[bytes]:
    return frozenset(matrix.tobytes() for matrix in group)
