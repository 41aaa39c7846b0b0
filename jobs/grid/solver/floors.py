"""Floors: `floors[c]` is a number of whites that the cells from c on need by themselves."""

import numpy as np

from triptych.sdk import Array

from .board import DIRECTIONS, Board


def row_floors(board: Board) -> Array:
    """Return the floors of the 1999 method: each whole row left needs cols // p whites."""
    cells = np.arange(board.rows * board.cols, -1, -1)
    return (cells // board.cols * (board.cols // board.p)).astype(np.int32)


def stacked_floor(board: Board, floors: Array, solved_from: int) -> int:
    """Return a bound for the whole board, from copies of the bands of rows solved so far."""
    solved = (board.rows * board.cols - solved_from) // board.cols
    of_band = floors[::-1][:: board.cols]
    heights = range(1, solved + 1)
    stacks = (board.rows // h * of_band[h] + of_band[board.rows % h] for h in heights)
    return int(max(stacks, default=0))


def completes_a_run(board: Board, white: Array, cell: int) -> bool:
    """Return whether a black at this cell would start a run among the cells after it."""
    row, col = divmod(cell, board.cols)
    steps = np.arange(1, board.p)
    return any(
        row + down * (board.p - 1) < board.rows
        and 0 <= col + right * (board.p - 1) < board.cols
        and not white[row + down * steps, col + right * steps].any()
        for down, right in DIRECTIONS
    )
