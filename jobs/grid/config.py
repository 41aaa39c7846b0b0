"""The grid job's keys."""

from dataclasses import dataclass
from typing import Literal

from triptych.sdk import InputError, InputFile, key, require_memory

from .relatives import directions_of, shapes_in
from .solver import branching, strips
from .solver.board import DIRECTIONS, MAX_SHORT_SIDE, Board
from .solver.covering import windows
from .solver.puzzle import Puzzle, lines, needs_a_square, orientations

Symmetry = Literal[
    "none", "mirror", "mirror2", "half_turn", "diagonal", "diagonal2", "quarter_turn", "full"
]
_SOLVERS = {"branch": "branch and bound", "highs": "HiGHS", "core": "CP-SAT"}
_WIDEST_DOLL = 13
_MOST_ENTRIES = 2_000_000
"""The most entries that the matrix of an integer program may have."""


@dataclass
class Config:
    """The grid job's keys: the board, what is forbidden on it, and how to search."""

    n: int = key(9, "rows", low=1, high=4096)
    cols: int | None = key(None, "columns", low=1, high=4096, usual="n")
    p: int = key(4, "the length of the forbidden run of blacks", low=1, high=4096)
    method: Literal["auto", "strips", "doll", "baseline", "branch", "highs", "core"] = key(
        "auto", "how to search"
    )
    count: bool = key(False, "count all optimal grids and their symmetry classes")
    keep: int = key(100, "the most grids to store when counting", low=1, high=10**9)
    time_limit: float | None = key(
        None, "task seconds after which a point stops unproved", low=0, effort=True
    )
    batch: int | None = key(
        None, "search nodes before a task splits", low=1, usual="0.3 s of them", effort=True
    )
    boundary: Literal["plane", "torus"] = key("plane", "whether lines wrap round", added=True)
    directions: list[str] | None = key(
        None,
        "a list from rows, columns, diagonals, falling, rising, knight",
        usual="all",
        added=True,
    )
    symmetry: Symmetry = key("none", "a symmetry that the grid must have", added=True)
    shapes: InputFile | None = key(None, "a file of shapes to forbid instead of runs", added=True)

    def __post_init__(self) -> None:
        self.cols = self.cols or self.n
        size = f"job.n={self.n} with job.cols={self.cols}"
        if self.shapes and self.directions is not None:
            raise InputError("job.shapes takes the place of runs. Drop job.directions.")
        if needs_a_square(self.symmetry) and self.n != self.cols:
            raise InputError(f"job.symmetry={self.symmetry} needs a square. Drop job.cols.")
        if self.is_large and (self.method != "auto" or self.count or self.is_relative):
            raise InputError(
                f"{size} is too large to search. Keep the shorter side to {MAX_SHORT_SIDE}, or "
                "give only job.n, job.cols and job.p."
            )
        if self.is_relative and self.search not in _SOLVERS:
            raise InputError(f"job.method={self.method} solves only the plain puzzle. Use auto.")
        if self.count and (solver := _SOLVERS.get(self.search)):
            raise InputError(f"this needs {solver}, which does not count grids. Drop job.count.")
        fits = self.fits_a_tableau if self.search == "branch" else self._fits_a_program
        if (solver := _SOLVERS.get(self.search)) and not fits():
            raise InputError(f"{size} is too large for {solver}. Choose a smaller board.")
        if self.method == "strips" and not 2 <= self.p <= strips.MAX_P:
            raise InputError(f"job.method=strips takes job.p from 2 to {strips.MAX_P}. Use auto.")
        if self.search == "strips":
            require_memory(strips.memory_needed(self.board), size)

    @property
    def board(self) -> Board:
        """Return the board, turned so that it is no wider than tall."""
        return Board.upright(self.n, self.cols or self.n, self.p)

    @property
    def puzzle(self) -> Puzzle:
        """Return the puzzle as forbidden shapes, on the board the way up that was asked for."""
        shapes = orientations(shapes_in(self.shapes)) if self.shapes else lines(self.p, self._steps)
        return Puzzle(self.n, self.cols or self.n, shapes, self.boundary == "torus", self.symmetry)

    @property
    def is_relative(self) -> bool:
        """Return whether this is a relative of the plain puzzle.

        A relative has a torus, a symmetry, its own shapes or other directions.
        """
        is_plain = (self.boundary, self.symmetry, self.shapes) == ("plane", "none", None)
        return not is_plain or set(self._steps) != set(DIRECTIONS)

    @property
    def is_large(self) -> bool:
        """Return whether the board's shorter side is too long to search."""
        return self.board.cols > MAX_SHORT_SIDE

    @property
    def search(self) -> str:
        """Return the search method, with `auto` resolved unless the board is large."""
        if self.method != "auto" or self.is_large:
            return self.method
        if self.is_relative:
            if windows(self.puzzle.shapes):  # a sign that the relaxation is weak
                return "core"
        elif 2 <= self.p <= strips.MAX_P:
            return "strips"
        elif self._suits_the_doll or self.count or not self._fits_a_program():
            return "doll"
        return "branch" if self.fits_a_tableau() else "highs"

    @property
    def _suits_the_doll(self) -> bool:
        """Return whether the doll is ahead of branch and bound on this plain board.

        Its time grows mostly with the width, so for p = 6 it still leads on long, narrow boards.
        """
        rows, cols, p = self.board
        return p < 6 or (p == 6 and cols <= _WIDEST_DOLL and rows >= max(12, 1.5 * cols))

    @property
    def _steps(self) -> tuple[tuple[int, int], ...]:
        return DIRECTIONS if self.directions is None else directions_of(self.directions)

    def _fits_a_program(self) -> bool:
        return sum(map(len, self.puzzle.shapes)) * self.n * (self.cols or self.n) <= _MOST_ENTRIES

    def fits_a_tableau(self) -> bool:
        """Return whether the puzzle is small enough for branch and bound."""
        return (
            self._fits_a_program() and branching.entries_of(self.puzzle) <= branching.MOST_ENTRIES
        )
