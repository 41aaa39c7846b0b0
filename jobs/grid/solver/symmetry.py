"""Counts classes under rotation and reflection by their first members, which needs no memory."""

import numpy as np

from triptych.sdk import Array
from triptych.sdk.kernels import inner_kernel

from .board import Board

_MIRRORED, _UPSIDE_DOWN, _TRANSPOSED = 1, 2, 4
"""The bits of a symmetry. Only a square can be transposed."""


@inner_kernel
def leads_its_class(board: Board, grid: Array) -> bool:
    """Return whether no image of the grid comes before it in reading order, black first."""
    for symmetry in range(1, 8 if board.rows == board.cols else 4):
        if _image_comes_first(board, grid, symmetry):
            return False
    return True


@inner_kernel
def _image_comes_first(board: Board, grid: Array, symmetry: int) -> bool:
    last_row, last_col = board.rows - 1, board.cols - 1
    for row in range(board.rows):
        for col in range(board.cols):
            y, x = (col, row) if symmetry & _TRANSPOSED else (row, col)
            y = last_row - y if symmetry & _UPSIDE_DOWN else y
            x = last_col - x if symmetry & _MIRRORED else x
            own = (grid[row] >> np.uint64(last_col - col)) & np.uint64(1)
            image = (grid[y] >> np.uint64(last_col - x)) & np.uint64(1)
            if own != image:
                return bool(image < own)
    return False
