"""The fewest cells to whiten so that no p blacks line up."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from triptych.base.errors import InputError, amount_of_memory
from triptych.base.machine import total_memory
from triptych.grid import strips
from triptych.grid.board import MAX_SHORT_SIDE, Board
from triptych.grid.standing import construct
from triptych.pipeline.job import Job
from triptych.pipeline.keys import key
from triptych.pipeline.plan import Run

from .grid_methods import Solver

SUBJECT = "grid"
_SHAPE = {"rows": pa.int32(), "cols": pa.int32(), "p": pa.int32()}


@dataclass
class Config:
    n: int = key(9, "rows", low=1, high=4096)
    cols: int | None = key(None, "columns", low=1, high=4096, usual="n")
    p: int = key(4, "the length of the forbidden run of blacks", low=1, high=4096)
    method: Literal["auto", "strips", "doll", "baseline"] = key("auto", "how to search")
    count: bool = key(False, "count all optimal grids and their symmetry classes")
    keep: int = key(100, "the most grids to store when counting", low=1, high=10**9)
    time_limit: float | None = key(None, "task seconds after which a point stops unproved", low=0)
    batch: int | None = key(None, "search nodes before a task splits", low=1, usual="0.3 s of them")

    def __post_init__(self) -> None:
        self.cols = self.cols or self.n
        size = f"job.n={self.n} with job.cols={self.cols}"
        if self.board.cols > MAX_SHORT_SIDE:
            raise InputError(f"{size} is too large. Keep the shorter side to {MAX_SHORT_SIDE}.")
        if self.method == "strips" and not 2 <= self.p <= strips.MAX_P:
            raise InputError(f"job.method=strips takes job.p from 2 to {strips.MAX_P}. Use auto.")
        if (
            self.search == "strips"
            and (needed := strips.memory_needed(self.board)) > total_memory()
        ):
            raise InputError(
                f"{size} needs about {amount_of_memory(needed)} for its tables, and this machine "
                f"has {amount_of_memory(total_memory())}. Choose a smaller size."
            )

    @property
    def board(self) -> Board:
        return Board.upright(self.n, self.cols or self.n, self.p)

    @property
    def search(self) -> str:
        best = "strips" if 2 <= self.p <= strips.MAX_P else "doll"
        return best if self.method == "auto" else self.method


TABLES = {
    "grid_optima": pa.schema(
        {
            **_SHAPE,
            "min_white": pa.int32(),
            "lower_bound": pa.int32(),
            "proved": pa.bool_(),
            "grids": pa.int64(),
            "classes": pa.int64(),
            "method": pa.string(),
        }
    ),
    "grid_solutions": pa.schema({**_SHAPE, "picture": pa.string()}),
    "grid_certificates": pa.schema(
        {
            **_SHAPE,
            "kind": pa.string(),
            "certified_bound": pa.int32(),
            "strip_width": pa.int32(),
            "data": pa.binary(),
        }
    ),
}


async def plan(cfg: Config, run: Run) -> None:
    standing = await run.one(construct, cfg.board)
    solver = Solver(cfg, run, standing)
    is_settled = cfg.method == "auto" and standing.is_proved and not cfg.count
    if not is_settled:
        await getattr(solver, f"by_{cfg.search}")()
    if not solver.stored:
        solver.store([standing.grid])
    optimum = {
        "min_white": standing.upper,
        "lower_bound": standing.lower,
        "proved": standing.is_proved,
        "method": "construction" if is_settled else cfg.search,
    }
    run.emit("grid_optima", solver.shape | optimum | solver.counts)
    run.emit("grid_certificates", solver.shape | standing.certificate._asdict())


JOB = Job("grid", Config, TABLES, plan)
