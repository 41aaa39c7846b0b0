"""The grid job's methods, as plans. Each closes the gap, then counts if asked to."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

import numpy as np

from triptych.sdk import Array, Run, Shared

from . import checker
from .config import Config
from .covering_methods import CoveringSearch
from .solver import (
    cell_search,
    rounds,
    row_search,
    strips,
)
from .solver.board import count_whites, picture, to_cells, to_masks
from .solver.floors import completes_a_run, row_floors, stacked_floor
from .solver.known_bounds import Standing
from .solver.price_tuning import useful_cores
from .solver.search_result import Goal, Harvest, batches_of

_USUAL_BATCH = {cell_search: 10_000_000, row_search: 500_000}


class Solver:
    """The search of one point, which narrows the bounds in its `Standing` and stores grids."""

    def __init__(self, cfg: Config, run: Run, standing: Standing) -> None:
        self.cfg = cfg
        self.run = run
        self.standing = standing
        self.board = cfg.board
        self.shape: dict[str, Any] = {
            "rows": cfg.n,
            "cols": cfg.cols or cfg.n,
            "p": None if cfg.shapes else cfg.p,
        }
        self.counts: dict[str, int] = {}
        self.stored, self.method = 0, cfg.search
        self._earlier: tuple[Array, int, str] | None = None

    async def search(self) -> None:
        """Run the config's method. Under a time limit, keep better bounds from earlier runs."""
        if self.cfg.time_limit is not None:
            spent = self.run.seconds
            self._earlier = self.run.restore()
            self.run.seconds = spent  # the stored tasks bring their own
        if self.cfg.search in ("branch", "highs", "core"):
            self.method = await CoveringSearch(
                self.cfg, self.run, self.standing, self._stops
            ).close()
        else:
            await getattr(self, f"by_{self.cfg.search}")()
        if not self.stored:
            self._keep_best_bounds()

    async def by_strips(self) -> None:
        """Tune the strips' prices in rounds, then search row by row under their bound."""
        board, standing, memory = self.board, self.standing, strips.memory_needed(self.board)
        last = best = None
        cores = useful_cores(board)
        for number, effort in enumerate(rounds.SCHEDULE):
            needs_search = self.cfg.count or best is None or best.certified < standing.upper
            wants_more = needs_search and number < rounds.TIGHTENING_ROUNDS
            if (standing.is_proved and not wants_more) or self._stops(f"(round {number + 1})"):
                break
            if standing.is_proved:
                effort = effort._replace(beam_width=0)
            last = await self.run.one(
                rounds.play_round, board, last and last.prices, effort, memory=memory, cores=cores
            )
            best = last if best is None or last.root > best.root else best
            standing.improve(last.grid, last.lower)
        if best is None:
            return
        if best.certified > standing.certificate.certified_bound:
            standing.certificate = await self.run.one(
                rounds.certify, board, best.prices, best.certified, memory=memory // 2, cores=cores
            )
        bounds = self.run.shared(strips.freeze, board, best.prices, memory=memory // 2)
        await self._close_gap(bounds)
        await self._count(row_search, bounds)

    async def by_doll(self) -> None:
        """Solve every suffix of the board, shortest first: the Russian doll search.

        Each suffix needs as many whites as the one before, or one more.
        """
        board, standing = self.board, self.standing
        floors = np.zeros(board.rows * board.cols + 1, np.int32)
        white = np.zeros((board.rows, board.cols), bool)
        for start in reversed(range(white.size)):
            floors[start] = budget = int(floors[start + 1])
            if completes_a_run(board, white, start):
                suffix = cell_search.Suffix(start, start + 1, floors.copy(), looks_ahead=True)
                grid = await self._first(cell_search, suffix, budget, f"({start:,} cells to go)")
                if grid is None and self._stops():
                    return
                if grid is None:
                    floors[start] += 1
                    white.flat[start] = True
                else:
                    white = to_cells(grid, board.cols)
            standing.improve(lower=stacked_floor(board, floors, start))
            if standing.is_proved and self.cfg.method == "auto" and not self.cfg.count:
                return
        standing.grid = to_masks(white)
        await self._count(cell_search, cell_search.Suffix(0, 0, floors, looks_ahead=True))

    async def by_baseline(self) -> None:
        """Search by the 1999 method: try 0, 1, 2, ... whites until a grid is found."""
        whole = cell_search.Suffix(0, 0, row_floors(self.board), looks_ahead=False)
        budget = 0
        while (grid := await self._first(cell_search, whole, budget, f"(trying {budget})")) is None:
            if self._stops():
                return
            budget += 1
            self.standing.improve(lower=budget)
        self.standing.grid = grid
        await self._count(cell_search, whole)

    def store(self, grids: Sequence[Array] | Array) -> None:
        """Recheck grids, and emit them."""
        pictures = [picture(grid, self.shape["rows"], self.shape["cols"]) for grid in grids]
        if self.cfg.is_relative:
            whites = checker.whites_in_relative(pictures, *self.cfg.puzzle)
        else:
            whites = checker.whites_in(pictures, **self.shape)
        if set(whites) - {self.standing.upper}:
            raise RuntimeError("the search gave a grid that is not optimal")
        self.run.emit("grid_solutions", {**self.shape, "picture": pictures})
        self.stored += len(pictures)

    def _keep_best_bounds(self) -> None:
        """Merge an earlier run's bounds with these, and save them as a checkpoint.

        So a shorter time limit never loosens what a longer one found.
        """
        standing = self.standing
        if self._earlier and not standing.is_proved:
            grid, lower, method = self._earlier
            if count_whites(grid) <= standing.upper and lower >= standing.lower:
                self.method = method  # this run added nothing
            standing.improve(grid, lower)
        self.run.checkpoint((standing.grid, standing.lower, self.method), final=True)

    async def _close_gap(self, bounds: Shared[strips.Bounds]) -> None:
        while not self.standing.is_proved:
            budget = self.standing.lower
            grid = await self._first(row_search, bounds, budget, f"(trying {budget})")
            if grid is None and self._stops():
                return  # a search that was cut short rules nothing out
            self.standing.improve(grid, budget + (grid is None))

    async def _first(self, method: Any, guide: Any, budget: int, note: str) -> Array | None:
        """Return the first grid within a budget, or None if there is none or time is up."""
        if not self._stops(note):
            async for harvest in self._search(method, guide, budget, count_all=False):
                if harvest.grids:
                    return np.asarray(harvest.kept[0])
                if self._stops(note):
                    break
        return None

    async def _count(self, method: Any, guide: Any) -> None:
        if not self.cfg.count or not self.standing.is_proved or self._stops():
            return
        self._keep_best_bounds()  # before any rows, which a checkpoint would hold too
        grids, classes, open_tasks = 0, 0, 1
        async for harvest in self._search(method, guide, self.standing.upper, count_all=True):
            grids, classes = grids + harvest.grids, classes + harvest.classes
            if len(kept := harvest.kept[: self.cfg.keep - self.stored]):
                self.store(kept)
            open_tasks += len(list(batches_of(harvest.open_prefixes))) - 1
            if open_tasks and self._stops(f"({grids:,} grids so far)"):
                return
        self.counts = {"grids": grids, "classes": classes}

    def _search(
        self, method: Any, guide: Any, budget: int, count_all: bool
    ) -> AsyncIterator[Harvest]:
        keep = self.cfg.keep if count_all else 1
        goal = Goal(budget, count_all, keep, self.cfg.batch or _USUAL_BATCH[method])
        # The root is split soon, as every other worker waits for it.
        at_the_root = goal._replace(allowance=self.cfg.batch or goal.allowance // 8)
        asked = self.board, guide, goal
        return self.run.stream(
            method.search,
            [(self.board, guide, at_the_root, method.ROOT)],
            split=lambda harvest: [(*asked, batch) for batch in batches_of(harvest.open_prefixes)],
        )

    def _stops(self, note: str = "") -> bool:
        """Show the bounds, and say whether time is up."""
        lower, upper = self.standing.lower, self.standing.upper
        if self._earlier:
            lower, upper = max(lower, self._earlier[1]), min(upper, count_whites(self._earlier[0]))
        # Each step of a bound can cost many times the last, so the gap says nothing of time left.
        self.run.progress(0, 1, f"{lower} ≤ whites ≤ {upper} {note}")
        return self.run.out_of_time(self.cfg.time_limit)
