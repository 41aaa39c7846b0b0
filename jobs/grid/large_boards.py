"""Settles a board too wide to search, by a stretched grid and certificate or by a lattice."""

import numpy as np

from triptych.sdk import Array, Run

from .solver.board import Board
from .solver.constructions import best_lattice
from .solver.known_bounds import Certificate, disjoint_pieces
from .stretch.frame import WINDOWS, Frame
from .stretch_plans import stretch, survey


async def settle_large(run: Run, board: Board) -> tuple[Array, Certificate]:
    """Return a large board's white cells, and a certificate whose bound may fall short.

    They are stretched from a smaller board where possible, and otherwise constructed.
    """
    rows, cols, p = board
    if p in WINDOWS:
        known = await survey(run, p)
        frame = known.frame_for(rows, cols, known.period)
        frame = frame._replace(rows=frame.rows + frame.period * (frame.rows < frame.cols))
        for own, grid, bound in await stretch(run, [frame], known):
            white = grid.stretched((rows - own.rows) // own.period, (cols - own.cols) // own.period)
            return white, bound.on(Frame(p, rows, cols, 0)).certificate
    return await run.one(_constructed, board, memory=40 * rows * cols)


def _constructed(board: Board) -> tuple[Array, Certificate]:
    if board.cols >= board.p:
        return best_lattice(board), disjoint_pieces(board)
    white = np.zeros(board[:2], bool)
    white[board.p - 1 :: board.p] = True  # only columns hold a run
    return white, disjoint_pieces(board)
