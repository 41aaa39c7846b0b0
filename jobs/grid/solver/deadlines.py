"""Every line (row, column or diagonal) has a *deadline*: the cell that would complete a black run.

    # # . # #        With p = 3, the first column is due at `a`. A white there moves the
    # . # # .        column's deadline p cells on, and those of the row and the two diagonals
    a ? ? ? ?        through `a` likewise.

Cells are numbered in reading order. A line that cannot complete a run is due just past the board.
"""

from typing import NamedTuple

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel

from .board import DIRECTIONS, Board

_FIELD_BITS = 20
_ONE_LINE = tuple(np.uint64(1 << _FIELD_BITS * field) for field in (3, 0, 1, 2))
"""By direction. Rows get the four bits left at the top, since nothing adds up their counts."""
_ONE_OF_EACH = _ONE_LINE[1] + _ONE_LINE[2] + _ONE_LINE[3]


class Lines(NamedTuple):
    """The deadlines of a board's lines, and the tables that keep them up to date."""

    line_of: Array
    """By direction and cell."""
    deadline_after: Array
    """By direction and cell: its line's deadline once that cell is white."""
    deadline: Array
    """By direction and line."""
    due_at: Array
    """By cell: how many lines are due there, in a field of bits for each direction."""


def lines_from(board: Board, start: int) -> Lines:
    """Return the deadlines before any white is placed, without the cells before `start`."""
    rows, cols, p = board
    past_the_board, cell = rows * cols, np.arange(rows * cols)
    row, col = np.divmod(cell, cols)

    def moved(down: int, right: int) -> Array:
        inside = (row + down >= 0) & (row + down < rows) & (col + right >= 0) & (col + right < cols)
        return np.where(inside, (row + down) * cols + col + right, past_the_board)

    line_of = np.stack([row, col, row - col + cols - 1, row + col])
    deadline_after = np.stack([moved(p * down, p * right) for down, right in DIRECTIONS])
    deadline = np.full((4, rows + cols), past_the_board)
    due_at = np.zeros(past_the_board + 1, np.uint64)
    for direction, (down, right) in enumerate(DIRECTIONS):
        previous, run_end = moved(-down, -right), moved((p - 1) * down, (p - 1) * right)
        opens_a_line = (cell >= start) & ((previous < start) | (previous == past_the_board))
        deadline[direction, line_of[direction, opens_a_line]] = run_end[opens_a_line]
        np.add.at(due_at, deadline[direction], _ONE_LINE[direction])
    return Lines(
        line_of.astype(np.uint32),
        deadline_after.astype(np.uint32),
        deadline.astype(np.uint32),
        due_at,
    )


@inner_kernel
def whiten(lines: Lines, cell: int, undo: Array, depth: int) -> None:
    """Move the deadlines of a cell's lines on, and keep the old ones in `undo[depth]`."""
    for direction in range(4):
        later = lines.deadline_after[direction, cell]
        undo[depth, direction] = _swap_deadline(lines, direction, cell, later)


@inner_kernel
def blacken(lines: Lines, cell: int, undo: Array, depth: int) -> None:
    """Undo `whiten`: restore the deadlines of a cell's lines from `undo[depth]`."""
    for direction in range(4):
        _swap_deadline(lines, direction, cell, undo[depth, direction])


@inner_kernel
def find_crowding(
    board: Board, floors: Array, lines: Lines, first: int, spare: int, crowded_at: Array
) -> None:
    """Set `crowded_at`, for each direction but rows, to the first cell with too many lines due.

    Parallel lines that are due by a cell need a white each, on top of the floor of the cells after
    them. Once that is more than `spare`, the whites left after the next, the next must lie on one
    of those lines.
    """
    cells = board.rows * board.cols
    crowded_at[:] = cells
    due, watched = np.uint64(0), _ONE_OF_EACH << np.uint64(_FIELD_BITS - 1)
    for cell in range(np.uint64(first), np.uint64(min(first + board.p * board.cols, cells))):
        due += lines.due_at[cell]
        # All three counts at once: padded, a count that is too high sets its field's top bit.
        padding = np.uint64((1 << _FIELD_BITS - 1) - 1 + floors[cell + np.uint64(1)] - spare)
        too_many = (due + padding * _ONE_OF_EACH) & watched
        if too_many:
            watched ^= too_many
            for direction in range(1, 4):
                if too_many >> np.uint64(_FIELD_BITS * direction - 1) & np.uint64(1):
                    crowded_at[direction] = cell
            if not watched:
                return


@inner_kernel
def relieves_crowding(lines: Lines, cell: int, crowded_at: Array) -> bool:
    """Return whether the cell lies on a crowded line, in every direction that has any."""
    relieves = True
    for direction in range(1, 4):
        line = lines.line_of[direction, np.uint64(cell)]
        relieves &= lines.deadline[direction, line] <= crowded_at[direction]
    return relieves


@inner_kernel
def _swap_deadline(lines: Lines, direction: int, cell: int, new: int) -> int:
    line = lines.line_of[direction, cell]
    old: int = lines.deadline[direction, line]
    lines.deadline[direction, line] = new
    lines.due_at[old] -= _ONE_LINE[direction]
    lines.due_at[new] += _ONE_LINE[direction]
    return old
