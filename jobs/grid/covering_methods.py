"""The plans of the methods that see a puzzle as sets to cover: `branch`, `highs` and `core`."""

import math
from collections.abc import AsyncIterator, Callable
from types import ModuleType

from triptych.sdk import Array, Run

from .config import Config
from .solver import branching, core_guided, integer_program, local_search
from .solver.board import upright_masks
from .solver.cubes import Outcome, Prefix
from .solver.known_bounds import Standing
from .solver.search_result import batches_of
from .tree import Tree

_ANY_NODES = 1 << 62
_GENERAL = {"highs": integer_program, "core": core_guided}
_TURNS = {
    ("highs", False): (("highs", 1), ("core", 1)),
    ("highs", True): (("core", 4),),
    ("branch", True): (("branch", 1), ("core", 1)),
    ("core", True): (("branch", 0.1),),
}
"""Under `auto`, the solvers' first seconds: by the method that ends, and if it is a relative."""
_OPENING_SECONDS, _LARGE_TABLEAU = 2, 500_000


class CoveringSearch:
    """The search that narrows a `Standing` by one of these methods.

    `stops` shows the bounds with a note, and returns whether time is up.
    """

    def __init__(
        self, cfg: Config, run: Run, standing: Standing, stops: Callable[[str], bool]
    ) -> None:
        self.cfg, self.run, self.standing, self._stops = cfg, run, standing, stops
        self.method, self._tree = cfg.search, Tree()

    async def close(self) -> str:
        """Close the gap, or use up the time, and return the method that worked last."""
        method = self.cfg.search
        if self._goes_on():
            await self._begin()
        await (self._branch(math.inf) if method == "branch" else self._conquer(method))
        return self.method

    async def _begin(self) -> None:
        """Run a local search and, under `auto`, short turns of other solvers."""
        cfg, standing = self.cfg, self.standing
        if self._opens_with_highs():
            await self._turn("highs", _OPENING_SECONDS)
        if cfg.search == "branch" and self._goes_on():  # a bound ends the local search sooner
            standing.improve(lower=await self.run.one(branching.relaxed_bound, cfg.puzzle))
        if not standing.is_proved:  # even if time is up by now, so that there is a good grid
            self._take(await self.run.one(local_search.good_grid, cfg.puzzle, standing.lower))
        turns = _TURNS.get((cfg.search, cfg.is_relative), ()) if cfg.method == "auto" else ()
        for method, seconds in turns:
            if method == "branch":
                await self._branch(seconds * branching.WORK_A_SECOND if cfg.fits_a_tableau() else 0)
            else:
                await self._turn(method, seconds)

    def _opens_with_highs(self) -> bool:
        """Return whether this is a relative that HiGHS may settle before the others have begun.

        With lines in only two directions, its cuts often close the gap at the root. On a large
        board, its sparse relaxation is solved far sooner than a tableau.
        """
        cfg = self.cfg
        if cfg.method != "auto" or not cfg.is_relative:
            return False
        has_two_directions = not cfg.shapes and len(cfg.puzzle.shapes) <= 2
        return has_two_directions or branching.entries_of(cfg.puzzle) > _LARGE_TABLEAU

    async def _turn(self, method: str, seconds: float) -> None:
        """Give a general solver the whole puzzle for about so many seconds, unless it is closed."""
        if self._goes_on():
            self.method, solver = method, _GENERAL[method]
            call = self.cfg.puzzle, self.standing.upper, Prefix(), *self._effort(solver, seconds)
            outcome = await self.run.one(solver.solve, *call)
            self._take(outcome.white)
            self.standing.improve(lower=outcome.lower)

    async def _conquer(self, method: str) -> None:
        """Give a general solver the whole puzzle, and then the cubes of what it does not finish.

        A better grid ends a round of tasks, and the next round's tasks all have to beat it.
        """
        standing, solver = self.standing, _GENERAL[method]
        floors = {Prefix(): standing.lower}
        while self._goes_on():
            self.method, upper = method, standing.upper
            cubes = [cube for cube, floor in floors.items() if floor < upper]
            async for outcome in self._cubes(solver, cubes, upper):
                floor = max(floors.pop(outcome.prefix), outcome.lower)
                floors |= dict.fromkeys(outcome.children, floor)
                self._take(outcome.white)
                standing.improve(lower=min([standing.upper, *floors.values()]))
                if not self._goes_on(f"({len(floors):,} cubes open)") or standing.upper < upper:
                    break

    def _cubes(self, solver: ModuleType, cubes: list[Prefix], upper: int) -> AsyncIterator[Outcome]:
        puzzle, effort = self.cfg.puzzle, self._effort(solver, solver.TASK_SECONDS)
        return self.run.stream(
            solver.solve,
            [(puzzle, upper, cube, *effort) for cube in cubes],
            split=lambda last: [(puzzle, last.upper, cube, *effort) for cube in last.children],
        )

    async def _branch(self, work: float) -> None:
        """Search the tree until the gap is closed or `work` is spent, from where it was left.

        A better grid or bound ends a round of tasks, and the next round's tasks all know of it.
        """
        standing, tree = self.standing, self._tree
        while work > 0 and self._goes_on():
            self.method = "branch"
            tree.aim(standing)
            goal = branching.Goal(standing.lower, tree.budget, self.cfg.batch or _ANY_NODES)
            async for outcome in self._branches(goal):
                self._take(outcome.white)
                tree.record(outcome, standing)
                work -= outcome.work
                goes_on = self._goes_on(f"(trying {tree.budget}, {len(tree.open):,} tasks open)")
                if not (goes_on and work > 0 and standing.lower <= tree.budget < standing.upper):
                    break

    def _branches(self, goal: branching.Goal) -> AsyncIterator[branching.Outcome]:
        puzzle = self.cfg.puzzle
        return self.run.stream(
            branching.search,
            [(puzzle, goal, batch) for batch in self._tree.open],
            split=lambda last: [(puzzle, goal, batch) for batch in batches_of(last.open_prefixes)],
            # The search keeps a tableau for each white on its path, on average a third the size.
            memory=8 * branching.entries_of(puzzle) * (goal.budget + 6) // 3,
        )

    def _effort(self, solver: ModuleType, most: float) -> list[float]:
        """Return the work, and perhaps the seconds, allowed to a task for a general solver.

        The task should last about `most` seconds, or the time limit if that is shorter.
        """
        limit = self.cfg.time_limit
        seconds = most if limit is None else min(most, limit)
        effort: list[float] = [self.cfg.batch or int(seconds * solver.WORK_A_SECOND)]
        if limit is not None and limit < solver.TASK_SECONDS:
            effort.append(limit)  # longer limits stay out of a task, so that they share its result
        return effort

    def _take(self, white: Array | None) -> None:
        if white is not None:
            self.standing.improve(upright_masks(white))

    def _goes_on(self, note: str = "") -> bool:
        return not (self.standing.is_proved or self._stops(note))
