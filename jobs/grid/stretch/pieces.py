"""A piece of a theorem: a grid and a certificate for one board, or for all that it stretches to."""

import math
from typing import NamedTuple

from triptych.sdk import Array

from ..solver import rounds
from ..solver.board import Board, to_cells
from ..solver.constructions import best_lattice, lattice_period
from ..solver.known_bounds import Certificate, construct, disjoint_pieces
from .certify import Bound, certify
from .chains import Terms
from .frame import WINDOWS, Frame
from .grids import Stretchable

_ROUNDS = 7


class Piece(NamedTuple):
    """A grid and a lower bound for the boards that a frame stretches to."""

    frame: Frame
    grid: Stretchable
    bound: Bound
    """The bound, on this frame or on a smaller one of its family."""

    @property
    def lower(self) -> Terms:
        """Return the terms of the lower bound on this piece's own frame."""
        return self.bound.on(self.frame).lower

    @property
    def is_tight(self) -> bool:
        """Return whether the grid meets the lower bound, however often the bands stand."""
        return self.lower == self.grid.whites()


def packed_period(p: int) -> int:
    """Return the least period with which both the lattice and the packing of runs repeat."""
    return math.lcm(p, lattice_period(p))


def packed_piece(frame: Frame) -> Piece:
    """Return a piece of a lattice and disjoint runs, which fill the bands without a gap."""
    p, rows, cols, period = frame
    grid = Stretchable(best_lattice(Board(rows + period, cols + period, p)), period, p, p)
    packing = disjoint_pieces(Board(rows, cols, p))
    bands = (period * side // p for side in (cols, rows, period))
    return Piece(frame, grid, Bound(frame, Terms(packing.certified_bound, *bands), packing))


def small_piece(board: Board) -> Piece:
    """Solve a square that comes before its formula begins, and return its piece.

    Where no prices are found to prove its minimum, the checker closes the gap by cases.
    """
    standing, last = construct(board), None
    for effort in rounds.SCHEDULE[:_ROUNDS] if board.p in WINDOWS else ():
        if standing.certificate.certified_bound == standing.upper:
            break
        last = rounds.play_round(board, last and last.prices, effort)
        standing.improve(last.grid, last.lower)
        standing.certificate = rounds.certify(board, last.prices, last.certified)
    if last and standing.lower > last.certified:
        data = last.prices.astype("<i2").tobytes()
        width = standing.certificate.strip_width
        standing.certificate = Certificate("cases", standing.lower, width, data)
    frame, lower = Frame(board.p, *board[:2], 0), standing.certificate.certified_bound
    grid = Stretchable(to_cells(standing.grid, board.cols), 0, 0, 0)
    return Piece(frame, grid, Bound(frame, Terms(lower, 0, 0, 0), standing.certificate))


def single_piece(frame: Frame, white: Array, usual: Certificate) -> Piece:
    """Return the piece for a board by itself, with a new certificate if one is needed.

    Its usual certificate may fall short, where a search did the rest.
    """
    grid, lower = Stretchable(white, 0, 0, 0), Terms(usual.certified_bound, 0, 0, 0)
    piece = Piece(frame, grid, Bound(frame, lower, usual))
    if piece.is_tight or frame.cols <= WINDOWS[frame.p][1]:
        return piece
    return Piece(frame, grid, certify(frame, grid.whites()))
