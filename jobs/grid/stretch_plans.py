"""The plans that `job=grid_formula` shares with `job=grid` on a large board."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from triptych.sdk import Run

from .solver import strips
from .solver.board import MAX_SHORT_SIDE, Board
from .stretch.certify import certify, memory_for
from .stretch.frame import WINDOWS, Frame
from .stretch.grids import Stretchable, best_stretchable
from .stretch.guess import guess
from .stretch.pieces import Piece
from .stretch.small import Solved, solve_small

_LARGEST_PERIOD, _ROUND = 24, 6
_GRID_TRIES = 3
"""How many boards are tried for a residue, each a period larger than the last."""


class Survey(NamedTuple):
    """What the small squares show for one p: where a formula starts, and how it repeats."""

    p: int
    first_n: int
    modulus: int
    period: int
    """The least multiple of the modulus that a best grid repeats with."""
    solved: dict[Board, Solved]

    def square(self, n: int) -> Solved:
        """Return the solution of the n x n board, which must have been solved."""
        return self.solved[Board(n, n, self.p)]

    def frame_for(self, rows: int, cols: int, period: int) -> Frame:
        """Return the smallest frame that stretches to this board and gives its prices room."""
        least = max(self.first_n, 2 * sum(WINDOWS[self.p]) - 2)
        height, width = (least + (side - least) % period for side in (rows, cols))
        return Frame(self.p, height, width, period)

    @property
    def short_period(self) -> int:
        """Return the divisor of the period to try first for the prices.

        Prices often repeat sooner than grids, and then serve several residues.
        """
        periods = range(self.modulus, self.period + 1, self.modulus)
        return next(p for p in periods if self.period % p == 0 and p >= min(self.p, self.period))


async def survey(run: Run, p: int) -> Survey:
    """Solve ever larger squares until they show a formula, and grids that repeat."""
    squares: list[Solved] = []
    boards = [Board(n, n, p) for n in range(1, MAX_SHORT_SIDE + 1)]
    async for last in _in_rounds(run, boards):
        squares.append(last)
        run.progress(0, 1, f"looking for a formula, n = {len(squares)}")
        minima = [each.standing.upper for each in squares]
        if not (found := guess(minima)):
            continue
        for period in range(found.modulus, min(_LARGEST_PERIOD + 1, len(minima)), found.modulus):
            grid = best_stretchable(last.grids, p, period) if period >= p - 1 else None
            if grid and grid.whites().base == minima[-1 - period]:
                return Survey(p, *found, period, dict(zip(boards, squares, strict=False)))
    raise RuntimeError(f"the squares up to {MAX_SHORT_SIDE} show no formula for p = {p}")


async def _in_rounds(run: Run, boards: list[Board]) -> AsyncIterator[Solved]:
    """Solve the boards a few at a time, and yield the solutions in order.

    The first take milliseconds and the last minutes, so one stream would run far ahead.
    """
    for first in range(0, len(boards), _ROUND):
        own = boards[first : first + _ROUND]
        async for solved in run.stream(solve_small, zip(own), memory=strips.memory_needed(own[-1])):
            yield solved


async def stretch(run: Run, frames: list[Frame], known: Survey) -> list[Piece]:
    """Return a piece for each frame's family, unless none of its best grids repeats."""
    grids, pieces = await _grids(run, frames, known), list[Piece]()
    for is_last_try in (False, True):
        homes = {
            frame: frame if is_last_try else known.frame_for(*frame[1:3], known.short_period)
            for frame in grids
        }
        aims = {home: grids[frame].whites().moved(frame, home) for frame, home in homes.items()}
        memory, bounds = max(map(memory_for, aims), default=0), {}
        async for bound in run.stream(certify, aims.items(), memory=memory):
            bounds[bound.frame] = bound
            run.progress(len(bounds), len(aims), f"{len(bounds)} of {len(aims)} certificates")
        found = [Piece(frame, grid, bounds[homes[frame]]) for frame, grid in grids.items()]
        pieces += [piece for piece in found if piece.is_tight or is_last_try]
        grids = {
            frame.grown(frame.period): grid._replace(white=grid.stretched(2, 2))
            for frame, grid, _ in (piece for piece in found if not piece.is_tight)
        }
    return pieces


async def solve_all(run: Run, boards: list[Board], known: Survey) -> None:
    """Solve the boards that the survey lacks, and add them to it."""
    new = [board for board in dict.fromkeys(boards) if board not in known.solved]
    memory = max(map(strips.memory_needed, new), default=0)
    found = [solved async for solved in run.stream(solve_small, zip(new), memory=memory)]
    known.solved.update(zip(new, found, strict=True))


async def _grids(run: Run, frames: list[Frame], known: Survey) -> dict[Frame, Stretchable]:
    """Return, by frame, a grid that is best both with its bands and without them.

    A frame with no such grid is grown and tried again, and at last left out. The frames must be no
    wider than tall.
    """
    grids = {}
    for _ in range(_GRID_TRIES):
        pairs = {own: (_board(own), _board(own.grown(own.period))) for own in frames}
        await solve_all(run, [board for pair in pairs.values() for board in pair], known)
        for frame, (small, large) in pairs.items():
            grid = best_stretchable(known.solved[large].grids, frame.p, frame.period)
            if grid and grid.whites().base == known.solved[small].standing.upper:
                grids[frame] = grid
        larger = (own.grown(own.period) for own in frames if own not in grids)
        frames = [own for own in larger if own.cols + own.period <= MAX_SHORT_SIDE]
    return grids


def _board(frame: Frame) -> Board:
    return Board(frame.rows, frame.cols, frame.p)
