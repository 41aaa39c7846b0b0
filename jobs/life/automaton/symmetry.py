"""The symmetries of the cube and of each neighbourhood, as matrices that multiply (x, y, z)."""

import itertools
from functools import cache

import numpy as np

from triptych.sdk import Array

from .rules import NEIGHBOURHOODS

_ALL = np.array(
    [
        np.eye(3, dtype=np.int64)[list(order)] * signs
        for order in itertools.permutations(range(3))
        for signs in itertools.product((1, -1), repeat=3)
    ]
)
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
SOUP_SYMMETRIES: dict[str, Array] = {
    "none": _ALL[:1],
    "mirror": _ALL[[0, 4]],
    "mirror2": _ALL[[0, 2, 4, 6]],
    "mirror3": _ALL[:8],
    "half_turn": _ALL[[0, 6]],
    "quarter_turn": np.array([np.linalg.matrix_power(_QUARTER_TURN, turns) for turns in range(4)]),
    "inversion": _ALL[[0, 7]],
}


@cache
def symmetries_of(neighbourhood: str) -> Array:
    """Return every map of the grid that takes a neighbourhood onto itself, and so keeps its rules.

    Most of the hexahedral neighbourhood's are shears, and no symmetries of the cube.
    """
    offsets = np.array(NEIGHBOURHOODS[neighbourhood])
    # Three neighbours that span space fix a map, by the three that they go to.
    basis = next(own for own in itertools.combinations(offsets, 3) if round(np.linalg.det(own)))
    targets = offsets[np.indices((len(offsets),) * 3).reshape(3, -1).T]
    maps = np.linalg.inv(basis) @ targets
    maps = maps.round().astype(np.int64)[np.isclose(maps, maps.round()).all((1, 2))]
    digits = np.array([1, 1 << 8, 1 << 16])
    return np.asarray(maps[(np.sort(offsets @ maps @ digits) == np.sort(offsets @ digits)).all(1)])


@cache
def cube_symmetries_of(neighbourhood: str) -> Array:
    """Return those of a neighbourhood's symmetries that also take boxes to boxes."""
    own = {matrix.tobytes() for matrix in symmetries_of(neighbourhood)}
    return np.asarray(_ALL[[matrix.tobytes() in own for matrix in _ALL]])


def generated(*generators: str) -> Array:
    """Return the group of matrices that these generators make.

    Each generator, like `Yxz`, says where x, y and z go, with a capital for a change of sign.
    """
    axes = np.eye(3, dtype=np.int64)
    rows = dict(zip("xyzXYZ", [*axes, *-axes], strict=True))
    members, matrices = [axes], [np.array([rows[name] for name in text]) for text in generators]
    for member in members:
        for image in (member @ matrix for matrix in matrices):
            if not any(np.array_equal(image, known) for known in members):
                members.append(image)
    return np.array(members)


_ALONG_AN_AXIS = ["xyz", "Xyz", "XYz", "Yxz", "Xyz xYz", "yxz YXz", "Xyz yxz", "yxz"]
_ALONG_A_FACE = ["yxz", "xyZ", "yxZ", "yxz xyZ"]
_THROUGH_A_CORNER = ["yxz", "yzx", "yzx yxz"]


@cache
def ship_symmetries(neighbourhood: str) -> list[tuple[Array, tuple[int, int, int]]]:
    """Return the groups that a moving figure can have, each with a heading that it keeps."""
    allowed = {matrix.tobytes() for matrix in symmetries_of(neighbourhood)}
    kinds = {(0, 0, 1): _ALONG_AN_AXIS, (1, 1, 0): _ALONG_A_FACE, (1, 1, 1): _THROUGH_A_CORNER}
    groups = [(generated(*own.split()), way) for way, texts in kinds.items() for own in texts]
    return [each for each in groups if all(matrix.tobytes() in allowed for matrix in each[0])]


def shortest_move(neighbourhood: str, move: tuple[int, int, int]) -> tuple[int, ...]:
    """Return a move as short as a symmetry can make it, and then as positive, and then in order."""
    moves = (move @ symmetries_of(neighbourhood)).tolist()
    return tuple(min(moves, key=lambda own: (sum(map(abs, own)), -sum(own), [-d for d in own])))
