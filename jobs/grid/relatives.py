"""Reads the keys that change the puzzle: its directions, or a file of forbidden shapes."""

import re

from triptych.sdk import InputError, InputFile, excerpt

from .solver.board import DIRECTIONS
from .solver.puzzle import Shape

_ROWS, _COLUMNS, _FALLING, _RISING = DIRECTIONS
_NAMES = {
    "all": DIRECTIONS,
    **dict.fromkeys(("row", "horizontal"), (_ROWS,)),
    **dict.fromkeys(("column", "col", "vertical"), (_COLUMNS,)),
    "diagonal": (_FALLING, _RISING),
    "falling": (_FALLING,),
    **dict.fromkeys(("rising", "antidiagonal"), (_RISING,)),
    "orthogonal": (_ROWS, _COLUMNS),
    "knight": ((1, 2), (2, 1), (1, -2), (2, -1)),
}
_MOST_SHAPES, _LARGEST_SHAPE = 200, 16


def directions_of(names: list[str]) -> tuple[tuple[int, int], ...]:
    """Return the (down, right) steps that names stand for. An unknown name raises InputError."""
    steps: list[tuple[int, int]] = []
    for name in names or [""]:
        if (known := name.lower().strip().removesuffix("s")) not in _NAMES:
            raise InputError(
                f"job.directions: {excerpt(name)} is no direction. Choose from rows, columns, "
                "diagonals (both), falling, rising and knight, like [rows,columns]."
            )
        steps += _NAMES[known]
    return tuple(sorted(set(steps)))


def shapes_in(file: InputFile) -> list[Shape]:
    """Return the shapes that are drawn in a file, or raise InputError.

    `#` is a cell of the shape, and `.` any cell. A blank line ends a shape.
    """
    shapes: list[list[tuple[int, int]]] = []
    row = 0
    for number, line in enumerate(file.text().splitlines(), 1):
        if not (signs := line.rstrip()):
            row = 0
            continue
        place = f"{file.name}, line {number}"
        if stray := re.search(r"[^#.]", signs):
            is_gap = not re.search(r"[^#.\s]", signs)
            fix = "Write . for a gap" if is_gap else "Draw with # and . alone, with no comments"
            raise InputError(f"{place}: {stray[0]!r} is no cell. {fix}.")
        if not row:
            shapes.append([])
        if max(row + 1, len(signs)) > _LARGEST_SHAPE or len(shapes) > _MOST_SHAPES:
            raise InputError(
                f"{place}: keep to {_MOST_SHAPES} shapes within {_LARGEST_SHAPE} cells a side, "
                "with a blank line between two."
            )
        shapes[-1] += [(row, col) for col, sign in enumerate(signs) if sign == "#"]
        row += 1
    if not shapes or not all(shapes):
        raise InputError(f"{file.name}: a shape has no cell. Draw each with at least one #.")
    return list(map(tuple, shapes))
